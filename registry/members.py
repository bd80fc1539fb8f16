"""Who may use the bank through a team's server, and in which role. The latest row under a name is in force."""

import string
from typing import Literal, get_args

import pandas as pd

from registry.errors import RoleError
from registry.session import Session

Role = Literal["viewer", "analyst", "curator"]
ROLES: tuple[Role, ...] = get_args(Role)  # Each may do all that those before it may.

# Folding every letter would make the Kelvin sign a k, and so one person another.
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def spell(name: str) -> str:
    return name.strip().translate(_LOWER)


def list_roles(session: Session) -> dict[str, Role]:
    return dict(session.rows("SELECT member, role FROM members"))


def list_members(session: Session) -> pd.DataFrame:
    return session.frame("SELECT member, role, created_at, created_by FROM members ORDER BY member")


def set_role(session: Session, member: str, role: Role | None) -> None:
    """With no role, they are no longer a member."""
    row = {"id": session.next_id("memberships"), "member": member, "role": role}
    session.insert("memberships", row | session.stamp)


def read_role(session: Session) -> Role:
    """That of whoever is acting."""
    if not session.is_member:
        return "curator"
    if not (role := list_roles(session).get(session.user)):
        raise RoleError(f"{session.user} is not a member of this bank. Ask one of its curators to add you.")
    return role


def allows(role: Role, needed: Role) -> bool:
    return ROLES.index(role) >= ROLES.index(needed)


def require_role(session: Session, needed: Role) -> None:
    if not allows(role := read_role(session), needed):
        raise RoleError(f"This needs the role of {needed}, and {session.user} has that of {role}. Nothing was changed.")
