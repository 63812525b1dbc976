"""The conventions that every request and answer shares."""

import unicodedata
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from doubleloop.errors import Invalid, quoted
from doubleloop.spec.labels import label_of, spelling_of
from doubleloop.spec.wording import in_plain_words

TaskName = Literal["classification", "regression", "multilabel", "survival"]
Params = dict[str, Any]


def is_printable(text: str) -> bool:
    """Whether the text is free of control characters and lone surrogates."""
    return text.isprintable() or not any(unicodedata.category(character) in ("Cc", "Cs") for character in text)


def _printable(text: str) -> str:
    if not is_printable(text):
        raise ValueError("Control characters and lone surrogates are not allowed. Use printable text.")
    if not text.strip():
        raise ValueError("This is blank. Use printable text.")
    return text


def _label(value: object) -> object:
    return label_of(value) if isinstance(value, str | int | float) else value


def _spelled_label(value: object) -> object:
    return spelling_of(value) if isinstance(value, str) else _label(value)


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
ColumnName = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_printable)]
Label = Annotated[ColumnName, BeforeValidator(_label, json_schema_input_type=str | float | bool)]
# A label that is still to be found among a column's, where 007 and 7 may be two.
SpelledLabel = Annotated[ColumnName, BeforeValidator(_spelled_label, json_schema_input_type=str | float | bool)]
Seed = Annotated[int, Field(ge=0, le=2**32 - 1)]


def without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, of which JSON by itself keeps the last."""
    members = dict(pairs)
    if len(members) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise Invalid.at((), f"{quoted(name)} stands twice in one object. Keep one.")
    return members


class Request(BaseModel):
    """The base of all requests. It is strict: `"folds": true` or a misspelt field is refused, and not guessed at."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_fields(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(data)
        except ValidationError as error:
            details: list[InitErrorDetails] = []
            for item in error.errors():
                message = in_plain_words(item, cls.model_fields)
                reworded = PydanticCustomError("invalid", "{message}", {"message": message})
                details.append({"type": reworded, "loc": item["loc"], "input": item["input"]})
            raise ValidationError.from_exception_data(cls.__name__, details) from None


class Notice(BaseModel):
    """A warning: something that was allowed, but that the user should know."""

    model_config = ConfigDict(frozen=True)

    code: str
    message: str
    remedy: dict[str, Any] | None = Field(
        None,
        description="Upload fields that cure it. Upload again with these added.",
        exclude_if=lambda remedy: remedy is None,
    )

    def __hash__(self) -> int:
        return hash((self.code, self.message))

    def about(self, subject: str) -> "Notice":
        """A copy whose message begins with what it concerns, such as a dataset's name."""
        return self.model_copy(update={"message": f"{subject}: {self.message}"})


Position = Annotated[int, Field(ge=0, lt=2**31)]

Repeats = Annotated[int, Field(ge=1, le=10_000)]

FoldCount = Annotated[int, Field(ge=2, le=100_000)]


def name_stands_for(field: str, model: Any) -> BeforeValidator:
    """A validator that lets a bare string stand for an object of `model` with only this field."""
    return BeforeValidator(
        lambda value: {field: value} if isinstance(value, str) else value, json_schema_input_type=str | model
    )
