"""Named sets of import options. The latest row under a name is the one in force."""

import json
from typing import Any

from registry.session import Session


def add_profile(session: Session, name: str, options: dict[str, Any] | None) -> None:
    """With no options, the name is forgotten."""
    text = None if options is None else json.dumps(options)
    session.insert("profiles", {"id": session.next_id("profiles"), "name": name, "options": text, **session.stamp})


def list_profiles(session: Session) -> dict[str, dict[str, Any]]:
    latest = session.rows(
        "SELECT name, options FROM profiles QUALIFY id = max(id) OVER (PARTITION BY name) ORDER BY name"
    )
    return {name: json.loads(options) for name, options in latest if options is not None}
