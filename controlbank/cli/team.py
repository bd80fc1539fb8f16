"""Commands that serve the bank to a team, and say who is in it."""

import os
from typing import TYPE_CHECKING, Any

import click

import controlbank
from controlbank.cli.shared import bank_option, given, named_bank, print_table, reporting_errors, with_bank
from controlbank.vocabulary import ROLES

if TYPE_CHECKING:
    from controlbank.server import OpenId, Proxy
    from registry.bank import Bank

_SECRET = "CONTROLBANK_CLIENT_SECRET"  # noqa: S105  # Not an option, which other users of the computer could read.
_file = click.Path(exists=True, dir_okay=False)


@click.command()
@click.option("--url", help="Where the team will open it, such as https://bank.example.org.")
@click.option("--oidc-issuer", "issuer", metavar="URL", help="Sign in at this OpenID Connect provider.")
@click.option("--client-id", metavar="ID", help=f"As registered there. Its secret goes in {_SECRET}.")
@click.option("--claim", metavar="NAME", help="The claim that names a person. By default email.")
@click.option("--proxy-header", "header", metavar="NAME", help="Or trust the name that a proxy puts in this header.")
@click.option("--proxy-address", "peers", multiple=True, metavar="IP", help="The proxy, if it is on another computer.")
@click.option("--curator", "curators", multiple=True, metavar="NAME", help="The first curator, if the bank has none.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on; 0.0.0.0 is all.")
@click.option("--port", type=click.IntRange(1, 65535), default=8501, show_default=True)
@click.option("--certificate", type=(_file, _file), metavar="FILE KEY", help="To serve HTTPS without a proxy.")
@with_bank
def serve(
    bank: "Bank", curators: tuple[str, ...], host: str, port: int, certificate: tuple[str, str] | None, **options: Any
) -> None:
    """Serve the bank to a team, with sign-in through OpenID Connect or a proxy.

    Example: controlbank serve --url https://bank.example.org --proxy-header X-Forwarded-Email --curator me@example.org
    """
    from controlbank import server

    team = _choose_sign_in(given(options))
    if "curator" not in controlbank.list_members(bank)["role"].tolist():
        if not curators:
            raise click.UsageError("The bank has no curator, so nobody could add members. Name one with --curator.")
        for name in curators:
            controlbank.set_member(bank, name, "curator")
    server.serve(bank, team=team, host=host, port=port, certificate=certificate)


def _choose_sign_in(options: dict[str, Any]) -> "OpenId | Proxy":
    from controlbank.server import OpenId, Proxy

    is_open_id, is_proxy = options.keys() & {"issuer", "client_id", "claim"}, options.keys() & {"header", "peers"}
    if not options.keys() & {"issuer", "header"} or (is_open_id and is_proxy):
        raise click.UsageError(
            "A team must sign in: give either --oidc-issuer or --proxy-header. To work alone, use “controlbank app”."
        )
    if "url" not in options:
        raise click.UsageError("Give --url, the address at which the team will open the bank.")
    if is_proxy:
        return Proxy(**options)
    if not ("client_id" in options and (secret := os.environ.pop(_SECRET, None))):
        raise click.UsageError(f"OpenID Connect needs --client-id, and the client's secret in {_SECRET}.")
    return OpenId(**options, client_secret=secret)


@click.group(invoke_without_command=True)
@bank_option
@reporting_errors()
def members() -> None:
    """List the team's members, add one or change their role, or remove one.

    Example: controlbank members add analyst@example.org --role analyst
    """
    if not click.get_current_context().invoked_subcommand:
        print_table(controlbank.list_members(controlbank.open_bank(named_bank())), "No members.")


@members.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--role", type=click.Choice(ROLES), required=True, help=" ".join(ROLES.values()))
@click.option("--reason", default="", help="Why, for the audit trail.")
@with_bank
def add(bank: "Bank", names: tuple[str, ...], role: Any, reason: str) -> None:
    """Give people a role, by the names that they sign in with.

    Example: controlbank members add analyst@example.org --role analyst
    """
    for name in names:
        controlbank.set_member(bank, name, role, reason=reason)
        click.echo(f"{name} has the role of {role}.")


@members.command()
@click.argument("name")
@click.option("--reason", default="", help="Why, for the audit trail.")
@with_bank
def remove(bank: "Bank", name: str, reason: str) -> None:
    """Take someone's access away, at once.

    Example: controlbank members remove analyst@example.org
    """
    controlbank.set_member(bank, name, None, reason=reason)
    click.echo(f"{name} is no longer a member.")


COMMANDS = (serve, members)
