"""Stored credentials are never shown, and go only to the origins that they are meant for.

`lifting` moves those written in requests into variables, and `binding` gives each secret variable
its origins. So one guard, in `variables.Scope`, covers them all.
"""
