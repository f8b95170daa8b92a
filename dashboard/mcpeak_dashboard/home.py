"""Home: what the folder holds, and the next step for each."""

from collections import Counter

from fastapi import APIRouter, Request, Response

from mcpeak_dashboard.folder import Found, Kind
from mcpeak_dashboard.pages import InFolder, render
from mcpeak_dashboard.recordings.listing import listed
from mcpeak_dashboard.servers import listed_servers

SHOWN_OF_EACH_KIND = 6

router = APIRouter()


@router.get("/")
def home(request: Request, folder: InFolder) -> Response:
    files = folder.find("recording", "mock", "suite")
    servers, problems = listed_servers(folder)

    def newest(kind: Kind) -> list[Found]:
        return [file for file in files if file.kind == kind][:SHOWN_OF_EACH_KIND]

    return render(
        request,
        "home.html",
        totals=Counter(file.kind for file in files),
        recordings=[listed(file) for file in newest("recording")],
        mocks=newest("mock"),
        suites=newest("suite"),
        servers=servers,
        problems=problems,
    )
