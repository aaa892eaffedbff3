"""XGBoost, LightGBM and CatBoost: finding them inside wrappers, and giving them their categories back."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch
from shiftgauge.core.classes import class_numbers, name_of
from shiftgauge.core.errors import InputError
from shiftgauge.models.base import is_from
from shiftgauge.models.columns import pandas_copy

_LIBRARIES = ("xgboost", "lightgbm", "catboost")
# Where scikit-learn's wrappers keep what they fitted. Some also hold an unfitted `estimator`, so it is last.
_HOLDERS = (
    "best_estimator_",
    "regressor_",
    "calibrated_classifiers_",
    "estimators_",
    "estimator_",
    "estimator",
)


def is_booster(model: Any) -> bool:
    return any(is_from(library, model) for library in _LIBRARIES)


def boosters_in(model: Any, step: int = 0) -> list[Any]:
    """The native boosters inside any wrappers: those that start a pipeline or, with `step=-1`, end it."""
    if is_booster(model):
        if not getattr(model, "__sklearn_is_fitted__", lambda: True)():
            return []
        return [model.get_booster() if hasattr(model, "get_booster") else getattr(model, "booster_", model)]
    if type(model).__name__ == "Pipeline":
        return boosters_in([part for _, part in model.steps if part not in (None, "passthrough")][step], step)
    held: Any = next((getattr(model, name) for name in _HOLDERS if hasattr(model, name)), [])
    parts = held if isinstance(held, list) else [held]
    return [found for part in parts for found in boosters_in(part, step)]


def rewrites_names(model: Any) -> bool:
    """LightGBM stores a space in a column's name as `_`."""
    return any(is_from("lightgbm", booster) for booster in boosters_in(model))


def trained_columns(model: Any) -> list[str] | None:
    names = getattr(model, "feature_names_in_", None)
    if names is None:
        names = next(map(_column_names, boosters_in(model)), None)
    # LightGBM invents names when it is trained on an array.
    return None if names is None or not len(names) or names[0] == "Column_0" else [*map(str, names)]


def _column_names(booster: Any) -> Any:
    if is_from("lightgbm", booster):
        return booster.feature_name()
    if is_from("xgboost", booster):
        return booster.feature_names
    names = booster.feature_names_ or []  # CatBoost numbers an array's columns.
    return None if names == [str(place) for place in range(len(names))] else names


class Categories:
    """XGBoost and LightGBM want pandas categories where they were trained on them. A file has lost those."""

    def __init__(self, model: Any):
        self._by_place: dict[int, list[Any] | None] = {}
        self._in_order: list[list[Any]] = []
        self._declared: list[int] = []
        direct = boosters_in(model)
        # Behind other steps a booster's columns are not the table's, so all texts become categories.
        behind = [booster for booster in boosters_in(model, step=-1) if id(booster) not in map(id, direct)]
        self._all_texts = any(map(_has_categories, behind))
        for booster in direct:
            if is_from("xgboost", booster):
                self._by_place = _xgboost_categories(booster)
            elif is_from("lightgbm", booster) and booster.pandas_categorical:
                self._in_order, options = booster.pandas_categorical, booster.params
                self._declared = options.get("categorical_column") or options.get("categorical_feature") or []

    def restored(self, table: Batch) -> Batch:
        """A category that training never saw becomes a missing value, as it does inside LightGBM."""
        if not hasattr(table, "columns") or not (self._by_place or self._in_order or self._all_texts):
            return table
        table = pandas_copy(table)
        trained = self._by_place | self._placed(table)
        for place, (name, column) in enumerate(table.items()):
            if (categories := trained.get(place)) is not None:
                table[name] = _as_categories(column, categories)
            elif self._all_texts and column.dtype.kind == "O":
                table[name] = column.astype("category")
            elif place in trained and column.dtype.kind == "O" and column.dtype != "category":
                raise InputError(
                    f"The model was trained with {name!r} as a pandas category, and cannot tell its "
                    "categories. Fit on a data frame with the types of training, or use XGBoost 3.1 or later "
                    "with pyarrow."
                )
        return table

    def _placed(self, table: Batch) -> dict[int, list[Any] | None]:
        """LightGBM lists its columns' categories in order, but not which columns those were."""
        places = {place for place, dtype in enumerate(table.dtypes) if dtype.kind == "O"}
        if len(places) < len(self._in_order):
            places |= set(self._declared)
        fits = len(places) == len(self._in_order)
        return dict(zip(sorted(places), self._in_order, strict=True)) if fits else {}


def _has_categories(booster: Any) -> bool:
    if is_from("xgboost", booster):
        return "c" in (booster.feature_types or ())
    return bool(getattr(booster, "pandas_categorical", None))


def _as_categories(column: Any, categories: list[Any]) -> Any:
    import pandas as pd

    coded = column.astype("category").cat
    if not categories or (coded.categories.dtype.kind == "O") == isinstance(categories[0], str):
        return coded.set_categories(categories)
    # A file gives the category "1" back as a number, and `True` perhaps as a text.
    places = class_numbers([*map(name_of, coded.categories)], [*map(name_of, categories)])
    return pd.Categorical.from_codes(np.array([*places, -1])[coded.codes], categories)


def _xgboost_categories(booster: Any) -> dict[int, list[Any] | None]:
    places = [place for place, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    # XGBoost remembers categories since 3.1, and hands them over only through pyarrow.
    if not places or not hasattr(booster, "get_categories") or find_spec("pyarrow") is None:
        return dict.fromkeys(places)
    stored = booster.get_categories(export_to_arrow=True)
    found = dict(enumerate(values for _, values in ([] if stored.empty() else stored.to_arrow())))
    return {place: None if found.get(place) is None else found[place].to_pylist() for place in places}
