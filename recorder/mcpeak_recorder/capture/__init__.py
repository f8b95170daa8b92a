"""Forwarding live HTTP through mitmproxy, and keeping a copy."""
