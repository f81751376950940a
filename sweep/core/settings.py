"""The base of every table in a config, and plain messages for the mistakes in one."""

from functools import lru_cache
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from sweep.core.errors import SettingError, suggestion


def whole_as_int(value: object) -> object:
    """Return a whole float, such as 6e5, as an int. Any other value is returned as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


# Equal values must hash alike: 6e5 is 600000, and -0.0 is 0.0.
Integer = Annotated[int, BeforeValidator(whole_as_int)]
Number = Annotated[float, AfterValidator(lambda value: value + 0.0)]


@lru_cache(maxsize=256)
def _known_keys(model: type[BaseModel]) -> dict[str, None]:
    return dict.fromkeys(field.alias or name for name, field in model.model_fields.items())


class Settings(BaseModel):
    """A table of a config. It is immutable, converts no types and refuses unknown keys."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def known_keys(cls) -> dict[str, None]:
        return _known_keys(cls)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = _known_keys(cls)
            for key in given:
                if key not in known:
                    raise SettingError(key, f"unknown key. {suggestion(key, known)}")
        return given


SettingsType = TypeVar("SettingsType", bound=Settings)
_Model = TypeVar("_Model", bound=BaseModel)


def validate(model: type[_Model], given: dict[str, Any]) -> _Model:
    """Return the checked settings, or raise SettingError with the key of the first mistake."""
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    path = [str(part) for part in error["loc"]]
    context, value = error.get("ctx", {}), error["input"]
    if isinstance(cause := context.get("error"), SettingError):
        path.append(cause.key)
        problem = cause.problem
    elif cause:
        problem = str(cause)
    elif error["type"] == "missing":
        problem = f"missing. Add `{path[-1]} = ...`."
    elif error["type"] == "literal_error":
        choices = context["expected"].split("'")[1::2]
        problem = f"{value!r} is not known. {suggestion(str(value), choices)}"
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"should be a table, not {value!r}."
    else:
        problem = f"{error['msg'].removeprefix('Input ')}, not {value!r}."
    raise SettingError(".".join(path), problem)
