"""What the bank refuses to do, in words meant for the user."""


class BankError(Exception):
    """The bank cannot be used, or lacks what was asked for. The message gives the cause."""
