"""The evaluation that callers read, from predictions and the labels that were right."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from service.bayes.compiled import Floats, Integers
from service.bayes.tuning import metrics
from service.bayes.tuning.leave_one_out import Predictions
from service.mirrors import Mirror
from service.usecases.core.service import Json

PRECISIONS = (0.9, 0.95, 0.99)
_FIGURES = ("method", "accuracy", "macro_f1", "calibration_error")
_TABLES = ("labels", "confusion", "methods", "thresholds", "reliability")
_ORDINAL = ("kappa", "adjacent_agreement")


def blank(mirror: Mirror, advice: list[str]) -> Json:
    """For a model that cannot be judged."""
    ordinal = _ORDINAL if mirror.model.settings["ordinal"] else ()
    return {
        "version": mirror.model.version,
        "sample": 0,
        **dict.fromkeys((*_FIGURES, *_TABLES, *ordinal)),
        "advice": advice,
    }


def report(
    version: int,
    names: Sequence[str],
    values: Floats | None,
    truths: Integers,
    by_method: Mapping[str, Predictions],
    answering: str,
) -> Json:
    """Columns index `names`, and `values` too if the model is ordinal."""
    predictions = by_method[answering]
    right = predictions.columns == truths
    per_label = metrics.per_label(truths, predictions.columns, len(names))
    bins = metrics.reliability(predictions.probabilities, right)
    confusion = Counter(zip(truths.tolist(), predictions.columns.tolist(), strict=True))
    return {
        "version": version,
        "sample": len(truths),
        "method": answering,
        "accuracy": float(right.mean()),
        "macro_f1": float(np.nanmean(per_label.f1)),
        "calibration_error": bins.calibration_error(),
        **({} if values is None else _agreement(values, truths, predictions.means)),
        "labels": [
            {
                "label": names[column],
                "sample": int(per_label.support[column]),
                "precision": _number(per_label.precision[column]),
                "recall": _number(per_label.recall[column]),
                "f1": _number(per_label.f1[column]),
            }
            for column in (range(len(names)) if values is None else np.argsort(values))
        ],
        "confusion": [
            {"label": names[truth], "predicted": names[predicted], "documents": count}
            for (truth, predicted), count in sorted(confusion.items())
        ],
        "methods": {
            name: float((each.columns == truths).mean()) for name, each in by_method.items()
        },
        "thresholds": [_threshold(predictions, right, precision) for precision in PRECISIONS],
        "reliability": [
            {"documents": int(size), "probability": float(probability), "accuracy": float(accuracy)}
            for size, probability, accuracy in zip(*bins, strict=True)
        ],
    }


def _threshold(predictions: Predictions, right: metrics.Booleans, precision: float) -> Json:
    least, answered = metrics.threshold(predictions.probabilities, right, precision) or (None, 0.0)
    return {"precision": precision, "min_probability": least, "answered": answered}


def _agreement(values: Floats, truths: Integers, means: Floats) -> Json:
    """Of the true scores with `expected`, rounded to the nearest score that the model has."""
    scale = np.unique(values)
    true_steps, steps = metrics.nearest(scale, values[truths]), metrics.nearest(scale, means)
    return {
        "kappa": metrics.quadratic_kappa(scale[true_steps], scale[steps]),
        "adjacent_agreement": float((np.abs(true_steps - steps) <= 1).mean()),
    }


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
