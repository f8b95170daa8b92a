"""The Mock screen's requests, a module for each job."""

from fastapi import APIRouter

from mcpeak_dashboard.mock.routes import editing, importing, panels, picker, servers

router = APIRouter()
for _job in (editing, importing, panels, picker, servers):
    router.include_router(_job.router)
