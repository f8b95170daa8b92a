from tests.support.dashboard import client, dashboard, project

__all__ = ["client", "dashboard", "project"]
