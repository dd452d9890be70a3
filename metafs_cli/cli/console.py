"""Results go to standard output; progress and notices go to standard error."""

from rich.console import Console

from metafs_cli.core.text import printable

# Markup and emoji codes are off so that users' names print as they are.
results = Console(markup=False, emoji=False, highlight=False)
notices = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(message: str, style: str | None = None) -> None:
    results.print(printable(message), style=style, soft_wrap=True)


def notify(message: str, style: str | None = None) -> None:
    notices.print(printable(message), style=style, soft_wrap=True)
