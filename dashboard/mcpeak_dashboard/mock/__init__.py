"""The Mock screen: editing, trying and serving mock definitions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI

from mcpeak_dashboard.mock.editors import Editors
from mcpeak_dashboard.mock.routes import (
    editing,
    importing,
    opening,
    panels,
    picker,
    saving,
    servers,
)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.editors = editors = Editors(app.state.folder)
    yield
    editors.close()


router = APIRouter(lifespan=_lifespan)
router.include_router(opening.router)
router.include_router(importing.router, prefix="/mock")
router.include_router(servers.router, prefix="/mock")
for _job in (editing, saving, picker, panels):
    router.include_router(_job.router, prefix="/mock/drafts/{draft}")
