"""The answer for one text. Like every result type, these are also the API's reply schemas."""

from typing import Annotated

from msgspec import UNSET, Struct, UnsetType

from service.results import Target, doc, optional


class Score(Struct, gc=False):
    label: str
    probability: float
    log_score: Annotated[float, doc("With `explain`.")] | UnsetType = UNSET


class ExplainedTerm(Struct):
    term: str
    log_odds: float


class Explanation(Struct):
    against: Annotated[str | None, doc("The second-best label. Null in a multi-label model.")]
    log_odds: Annotated[float, doc("The best label's lead: the sum of all the parts below.")]
    baseline: Annotated[
        float, doc("The part that no term accounts for, such as the priors or a base.")
    ]
    terms: Annotated[list[ExplainedTerm], doc("Strongest first.")]
    other_terms: float
    meaning: (
        Annotated[float, doc("With an encoder: the part from what the text means.")] | UnsetType
    ) = UNSET


_REASONS = (
    "`untrained`, `no_known_terms`, `below_min_coverage`, `below_min_probability` or "
    "`below_thresholds`."
)


class Result(Struct):
    label: (
        Annotated[str | None, optional("Null when the model abstains. Not in a multi-label model.")]
        | UnsetType
    )
    probability: Annotated[float | None, optional("Of that label.")] | UnsetType
    abstained: Annotated[str | None, doc(_REASONS)]
    scores: Annotated[list[Score], doc("Best first.")]
    coverage: Annotated[float, doc("The share of the text's words that the model knows.")]
    labels: (
        Annotated[list[str], doc("In a multi-label model: those that apply, likeliest first.")]
        | UnsetType
    ) = UNSET
    expected: Annotated[float | None, doc("The mean mark, if labels are marks.")] | UnsetType = (
        UNSET
    )
    taught: Annotated[bool, doc("Only if feedback on this text gave the label.")] | UnsetType = (
        UNSET
    )
    explanation: Explanation | UnsetType | None = UNSET
    explanations: (
        Annotated[dict[str, Explanation], doc("With `explain`: for the first ten of `labels`.")]
        | UnsetType
    ) = UNSET
    id: Annotated[str, doc("With `remember`.")] | UnsetType = UNSET

    @property
    def target(self) -> Target | None:
        """The label or the labels, or None if the model abstained."""
        if self.labels is UNSET:
            return self.label or None
        return None if self.abstained else self.labels

    def abstain(self, reason: str) -> None:
        self.label, self.probability, self.abstained = None, None, reason
