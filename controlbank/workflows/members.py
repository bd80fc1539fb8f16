"""Who may use the bank through a team's server."""

import pandas as pd

from controlbank.errors import InputError
from registry import audit, members
from registry.bank import Bank
from registry.members import ROLES, Role


def list_members(bank: Bank) -> pd.DataFrame:
    """A row for each member, with their role, and who gave it to them and when."""
    with bank.read() as session:
        return members.list_members(session)


def read_role(bank: Bank) -> Role:
    """The role of whoever this bank was opened for."""
    with bank.read() as session:
        return members.read_role(session)


def set_member(bank: Bank, name: str, role: Role | None, *, reason: str = "") -> None:
    """Give a role to someone, by the name that they sign in with. With None, they are no longer a member."""
    if not (name := members.spell(name)) or not name.isprintable():
        raise InputError("Name the member as they sign in, which is usually by their e-mail address.")
    if role not in (*ROLES, None):
        raise InputError(f"There is no role “{role}”. The roles are {', '.join(ROLES)}.")
    with bank.write("curator") as session:
        audit.require_unchanged(session, [name], "member")
        before = (roles := members.list_roles(session)).pop(name, None)
        if before is None and role is None:
            raise InputError(f"{name} is not a member.")
        if role == before:
            return
        if before == "curator" and "curator" not in roles.values():
            raise InputError(f"{name} is the only curator. Make someone else a curator first.")
        members.set_role(session, name, role)
        action = "add member" if before is None else "change role" if role else "remove member"
        detail = f"From {before or 'no role'} to {role or 'no role'}"
        audit.record_changes(session, audit.Change(action, [name], detail, reason, "member"))
