"""The login of the Prefect servers that this package starts: all users of a machine share its loopback."""

import os
import secrets
from pathlib import Path

from storage import UserError
from storage.files import write_atomically

SERVER_LOGIN, CLIENT_LOGIN = "PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"


def login_file() -> Path:
    return Path(os.environ["PREFECT_HOME"]).absolute() / "login"


def require_login() -> None:
    """Give servers and clients that start from here one `user:password`: the environment's, or a kept one."""
    login = os.environ.get(SERVER_LOGIN) or os.environ.get(CLIENT_LOGIN)
    if login and not (login.isascii() and login.isprintable()):  # the server would fail on every request
        name = SERVER_LOGIN if os.environ.get(SERVER_LOGIN) else CLIENT_LOGIN
        raise UserError(f"{name} has a character that Prefect can't take. Use printable ASCII, or unset it.")
    kept = login_file().read_text().strip() if login_file().exists() else None
    os.environ[SERVER_LOGIN] = os.environ[CLIENT_LOGIN] = login or kept or f"admin:{secrets.token_hex(16)}"


def keep_login() -> None:
    """Put the login where its owner's other shells can read it, and nobody else."""
    login = f"{os.environ[SERVER_LOGIN]}\n"
    write_atomically(login_file(), lambda path: path.write_text(login), private=True)
