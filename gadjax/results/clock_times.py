"""A start time turns the seconds of a video into times on the clock."""

import contextlib
import datetime
import re
from typing import TYPE_CHECKING

from data_pipelines.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from jaxtyping import Float

StartTime = datetime.datetime | datetime.time
_DATE_AND_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d.*")
_TIME_OF_DAY = re.compile(r"T?(\d\d?)(:\d\d.*)")


def as_start_time(value: str | StartTime) -> StartTime:
    """Text is in ISO 8601, with or without a date and an offset from UTC."""
    if isinstance(value, StartTime):
        return value
    text = str(value).strip().upper()
    with contextlib.suppress(ValueError):
        if _DATE_AND_TIME.fullmatch(text):
            return datetime.datetime.fromisoformat(text)
        if match := _TIME_OF_DAY.fullmatch(text):
            return datetime.time.fromisoformat(match[1].zfill(2) + match[2])
    raise InputError(f"A start time is like 14:30:00, 2025-06-01T14:30:00 or 2025-06-01T14:30+02:00, not {value!r}.")


def clock_times(start: StartTime, seconds: "Float[np.ndarray, ' N']") -> "pd.Series":
    """These are timestamps to the millisecond. Without a date, they are the time since the first day's midnight."""
    import numpy as np
    import pandas as pd

    elapsed = pd.Series(np.rint(1000 * seconds).astype("timedelta64[ms]"))
    if isinstance(start, datetime.datetime):
        return elapsed + pd.Timestamp(_with_fixed_offset(start)).as_unit("ms")
    since_midnight = datetime.timedelta(0, start.second, start.microsecond, minutes=start.minute, hours=start.hour)
    return elapsed + pd.Timedelta(since_midnight).as_unit("ms")


def clock_texts(start: StartTime, seconds: "Float[np.ndarray, ' N']") -> list[str]:
    """They are in ISO 8601, with a date and an offset if `start` has them."""
    import numpy as np

    has_date = isinstance(start, datetime.datetime)
    moment = start if isinstance(start, datetime.datetime) else datetime.datetime.combine(datetime.date.today(), start)
    local = np.datetime64(moment.replace(tzinfo=None), "ms") + np.rint(1000 * seconds).astype("timedelta64[ms]")
    offset = moment.isoformat().removeprefix(moment.replace(tzinfo=None).isoformat())
    first_letter = 0 if has_date else len("2025-06-01T")
    return [text[first_letter:] + offset for text in np.datetime_as_string(local).tolist()]


def _with_fixed_offset(start: datetime.datetime) -> datetime.datetime:
    """A named zone would change its offset in summer, and the files hold only the offset."""
    offset = start.utcoffset()
    return start if offset is None else start.replace(tzinfo=datetime.timezone(offset))
