"""Translation of Python arguments in error messages to command-line options.

Library messages quote keyword arguments between backticks, such as ``warn_at=3``. This module
rewrites them as options, such as --warn-at 3.
"""

import ast
import re
import shlex
from collections.abc import Mapping

from replaylib.cli.options import get_flags

_ARGUMENT_PATTERN = re.compile(r"`(?:Reading\((?P<of_reading>[^`]*)\)|(?P<plain>\w+=[^`]*))`")


def replace_arguments_with_options(message: str) -> str:
    """Replace the keyword arguments quoted in ``message`` with the equivalent CLI options.

    >>> print(
    ...     replace_arguments_with_options(
    ...         "pass `Reading(units={'temp_c': 'degF'}, day_first=False)` or `site='A'`"
    ...     )
    ... )
    pass --unit temp_c=degF --month-first or --site A
    """
    return _ARGUMENT_PATTERN.sub(_format_match, message)


def _format_match(match: re.Match[str]) -> str:
    try:
        call = ast.parse(f"f({match['of_reading'] or match['plain']})", mode="eval").body
        keywords = call.keywords if isinstance(call, ast.Call) else []
        arguments = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
    except SyntaxError, ValueError:  # User text that is quoted in the message.
        return match[0]
    return " ".join(_format_option(name, value) for name, value in arguments.items()) or match[0]


def _format_option(name: str, value: object) -> str:
    flag, _, negated_flag = get_flags(name)[0].partition("/")
    if value is False:
        return negated_flag or f"--no-{flag.removeprefix('--')}"
    if value is True:
        return flag
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {shlex.quote(f'{key}={item}')}" for key, item in value.items())
    return f"{flag}{'=' if name == 'missing' else ' '}{shlex.quote(str(value))}"
