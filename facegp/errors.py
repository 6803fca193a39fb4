"""The one exception that stands for a user's mistake, and how a batch goes on without that member."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

Given = TypeVar("Given")
Result = TypeVar("Result")


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy, and is shown without a traceback."""


def attempt(function: Callable[..., Result], *arguments: Any) -> Result | InputError:
    """The result or the mistake, so that one member of a batch does not stop the others."""
    try:
        return function(*arguments)
    except InputError as error:
        return error.with_traceback(None)  # which would keep the arguments alive


def where_sound(
    function: Callable[[list[Given]], Iterable[Result]], outcomes: Sequence[Given | InputError]
) -> list[Result | InputError]:
    """A batch `function` on the outcomes that are not mistakes. The mistakes keep their places."""
    results = iter(function([outcome for outcome in outcomes if not isinstance(outcome, InputError)]))
    return [outcome if isinstance(outcome, InputError) else next(results) for outcome in outcomes]


def insist(outcome: Result | InputError) -> Result:
    """The result of an `attempt`. A mistake is raised."""
    if isinstance(outcome, InputError):
        raise outcome
    return outcome
