"""Home: what the folder holds, and the next step for each."""

from fastapi import APIRouter, Request, Response

from mcpeak_dashboard.pages import InFolder, render
from mcpeak_dashboard.recordings.listing import listed
from mcpeak_dashboard.servers import listed_servers

router = APIRouter()


@router.get("/")
def home(request: Request, folder: InFolder) -> Response:
    files = folder.find("recording", "mock", "suite")
    servers, problem = listed_servers(folder)
    return render(
        request,
        "home.html",
        recordings=[listed(file) for file in files if file.kind == "recording"],
        mocks=[file for file in files if file.kind == "mock"],
        suites=[file for file in files if file.kind == "suite"],
        servers=servers,
        problem=problem,
    )
