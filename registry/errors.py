"""What the bank refuses to do, in words meant for the user."""


class BankError(Exception):
    """The bank cannot be used, or lacks what was asked for. The message gives the cause."""


class RoleError(BankError):
    """The person is not a member, or their role does not allow this."""


class StaleError(BankError):
    """What was to be changed has itself changed since the user looked at it."""
