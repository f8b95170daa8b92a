"""Editing a JSON file as cards, for any screen that describes its file with an `Editor`.

A `Draft` holds the cards, their history and their `Journal`, and is shared by every tab. What a tab
looks at is its own `View`. Each request is a `Visit`, which says which version of the draft it saw.
"""
