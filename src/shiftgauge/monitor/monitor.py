"""The monitor's public face."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import whole
from shiftgauge.core.errors import InputError
from shiftgauge.core.notices import Notice
from shiftgauge.core.scores import ScoreKind
from shiftgauge.data.log_columns import ScoreColumns
from shiftgauge.data.logged import pinned
from shiftgauge.data.streams import file_name
from shiftgauge.inference.new_data import Run
from shiftgauge.leaflet.leaflet import Leaflet, contents_of
from shiftgauge.monitor import exports, labelling, storage
from shiftgauge.monitor.batches import Beside, Piece, logged_pieces, model_piece
from shiftgauge.monitor.closing import close_before
from shiftgauge.monitor.feeding import Feed
from shiftgauge.monitor.history import History, Update, changed_places, key_of, windows_at
from shiftgauge.monitor.periods import leaps_into_the_future, period_numbers
from shiftgauge.monitor.settings import TOLERANCE
from shiftgauge.monitor.state import State
from shiftgauge.monitor.times import read_times
from shiftgauge.monitor.watchers.choosing import started, watcher_of
from shiftgauge.storage.files import PathLike, write_atomically
from shiftgauge.tasks.base import HEADLINE


class Monitor:
    """Estimates a metric window by window, and raises an alarm when it falls. See docs/monitor.md.

    Args:
        metric: Any that `Leaflet.estimate` takes. `require`, `tolerance` and the alarms are about it.
        costs: As in `Leaflet.estimate`, for the metric "cost"; likewise `fixed_costs`.
        mean_weight: Say this if each batch will have `weights`. The estimates and verdicts use those. The
            leaflet's rows have none, so the source's cost and the alarms price every row at this mean.
        window: A number of rows; "hour", "day", "week", "month", "quarter" or "year"; or "batch".
        level: The two-sided level of each window's empirical interval.
        require: The worst acceptable value. It gives each window a verdict, and no alarm.
        false_alarm_rate: The chance of any false alarm over the whole run, however long.
        tolerance: A fall from the source's value that deserves no alarm. For a share 0.02 is two points.
            Any other metric takes its own units, and by default a twentieth of the source's value.
        min_rows: A smaller window gets no estimate.
        timezone: Where days begin, and how times without an offset are read.
        grace: How many periods before the newest one stay open for late rows.
        keep_rows: How many of the latest rows can still be given a label.
        steady_shares: The true class shares stay as in the source, so lopsided decisions are mistakes.
        random_labels: Which rows get a label, and how soon, has nothing to do with their truth. Then a
            sample of labels can raise an alarm. Otherwise the unlabelled rows count as right.

    >>> import numpy as np, shiftgauge as sg
    >>> rng = np.random.default_rng(0)
    >>> p = rng.beta(0.3, 0.3, 1500)
    >>> leaflet = sg.fit_predictions(sg.Predictions(probabilities=p), rng.random(1500) < p, budget=10)
    >>> monitor = sg.Monitor(leaflet, window=1000)
    >>> _ = monitor.add_predictions(sg.Predictions(probabilities=rng.beta(0.3, 0.3, 1000)))
    >>> _ = monitor.add_predictions(sg.Predictions(probabilities=rng.random(1001)))
    >>> [window.status for window in monitor.history.windows]
    ['no alarm', 'alarm', 'open']
    """

    def __init__(
        self,
        leaflet: Leaflet,
        *,
        metric: str | None = HEADLINE,
        costs: Any = None,
        fixed_costs: Any = None,
        mean_weight: float | None = None,
        window: int | str = "batch",
        level: float = 0.9,
        require: float | None = None,
        false_alarm_rate: float = 0.05,
        tolerance: float = TOLERANCE,
        min_rows: int = 20,
        timezone: str = "UTC",
        grace: int = 0,
        keep_rows: int = 2_000_000,
        steady_shares: bool = False,
        random_labels: bool = False,
    ) -> None:
        if not isinstance(leaflet, Leaflet):
            raise InputError(f"Expected a leaflet, got {type(leaflet).__name__}. Open a file with sg.load.")
        self._watcher = watcher = started(
            contents_of(leaflet),
            metric,
            costs,
            fixed_costs,
            mean_weight=mean_weight,
            window=window,
            level=level,
            require=require,
            false_alarm_rate=false_alarm_rate,
            tolerance=tolerance,
            min_rows=min_rows,
            timezone=timezone,
            grace=grace,
            keep_rows=keep_rows,
            steady_shares=steady_shares,
            random_labels=random_labels,
        )
        self._state = State(source=storage.source_of(watcher), settings=watcher.settings)
        self._versions: dict[Path, str | None] = {}
        self._stored: tuple[Path, State] | None = None
        self._awaited: int | None = None

    @property
    def history(self) -> History:
        self._state = self._watcher.revised(self._state)
        return History.of(self._state)

    def add_predictions(
        self,
        logged: Any,
        *,
        times: Any = None,
        ids: Any = None,
        labels: Any = None,
        weights: Any = None,
        batch_id: str | int | None = None,
        time_format: str | None = None,
        score_columns: ScoreColumns | None = None,
        score_kind: ScoreKind | None = None,
        prediction_column: str | None = None,
        skip_bad: bool = False,
    ) -> Update:
        """Count a batch: `Predictions`, a predictions table, or what `read_predictions` gave.

        Args:
            times: One for each row, or the name of a column; likewise `ids`, `labels` and `weights`.
            ids: They let labels find their rows, and a row that is sent twice count once.
            labels: Those that are known already. A table's `label` column is read by default.
            batch_id: Tells a new batch from one that is sent again. Without it, the content does.
            time_format: A `strptime` format, "unix", "unix_ms" or "excel".

        The other arguments are those of `read_predictions`.
        """
        table, beside = pinned(logged), self._beside(times, ids, labels, weights)

        def pieces() -> Iterator[Piece]:
            return logged_pieces(
                table,
                self._watcher.contents,
                beside,
                score_columns=score_columns,
                score_kind=score_kind,
                prediction_column=prediction_column,
                skip_bad=skip_bad,
            )

        return self._feed(pieces, logged, batch_id, time_format)

    def add(
        self,
        model: Any,
        x: Any,
        *,
        times: Any = None,
        ids: Any = None,
        labels: Any = None,
        weights: Any = None,
        batch_id: str | int | None = None,
        time_format: str | None = None,
        second_model: Any = None,
        check_model: bool = True,
        text_column: str | None = None,
        skip_bad: bool = False,
        batch_size: int | None = None,
        device: str | None = None,
        progress: bool | None = None,
    ) -> Update:
        """Run the model on a batch, and count it. See `add_predictions` and `Leaflet.estimate`."""
        run = Run(second_model, check_model, text_column, skip_bad, None, batch_size, device, progress)
        piece, notices = model_piece(
            self._watcher.contents, model, x, self._beside(times, ids, labels, weights), run
        )
        return self._feed(lambda: [piece], x, batch_id, time_format, notices)

    def label(
        self, labels: Any, *, ids: Any = None, rows: Any = None, batch: str | int | None = None
    ) -> Update:
        """Record labels for any rows, in any order. A later label replaces an earlier one.

        They correct their own window's estimate, and recalibrate those of the later windows.

        Args:
            ids: The rows' ids.
            rows: Or their numbers, from 0 over all the batches.
            batch: A batch's id or its file's name, to count `rows` from the start of that batch.
        """
        if (ids is None) == (rows is None) or (batch is not None and rows is None):
            raise InputError("Expected either ids=, or rows= with an optional batch=, to go with the labels.")
        if ids is None:
            places = labelling.places_by_row(self._state, rows, None if batch is None else str(batch))
        else:
            places = labelling.places_by_id(self._state, ids)
        state, notices = labelling.marked(self._state, self._watcher, places, labels)
        touched = [key for key in state.pending if state.tally(key) is not self._state.tally(key)]
        return self._move_to(labelling.weighed(state, self._watcher, touched), notices)

    def draw(self, count: int, *, window: str | int | None = None) -> Ints:
        """The numbers of some unflagged rows to label, drawn at random but favouring high scores.

        With their labels and those of all the flagged rows, the window's `realised_metrics` bound the recall.
        A draw changes nothing, and gives the same rows until they have labels. If an open window gets
        more rows, draw again: some of those come earlier in the order.

        Args:
            window: Its name or number. By default, the latest that has rows.
        """
        whole(count, "count", 1)
        return labelling.drawn(self._state, self._watcher, count, key_of(self._state, window))

    def close(self, until: Any = None) -> Update:
        """Close the open windows or, by time, all that ended by `until`, even if no row has come."""
        state = self._state
        if until is None:
            ends = [key + 1 for key in state.pending]
        elif state.settings.by_time:
            ends = period_numbers(read_times([until], None, lambda _: "In until"), state.settings).tolist()
            newest = max(state.pending, default=state.first_open)
            if newest is not None and leaps_into_the_future(newest, ends[0], state.settings):
                raise InputError(
                    f"{until} is in the future, so every row until then would be late. Check it."
                )
        else:
            raise InputError("Closing until a time needs windows by time. Leave the time out.")
        return self._move_to(close_before(state, self._watcher, max(ends)) if ends else state, [])

    def write_jsonl(self, path: PathLike) -> None:
        """One line a window. The file is replaced whole, since late labels change old lines."""
        write_atomically(path, exports.json_lines(self.history))

    def write_prometheus(self, path: PathLike, name: str = "default") -> None:
        """The latest values in Prometheus's text format, each with the label `monitor=name`."""
        write_atomically(path, exports.prometheus_text(self.history, name))

    def save(self, path: PathLike) -> None:
        """Refuses to replace a file that holds anything this monitor has not seen."""
        path, self._state = Path(path).resolve(), self._watcher.revised(self._state)
        with storage.locked(path):
            if storage.version_of(path) not in (None, self._versions.get(path)):
                raise InputError(
                    f"{path} was written by another program or monitor, and saving would lose that. Load it "
                    "and send the batches again, or use Monitor.editing, which makes writers take turns."
                )
            storage.write(self._state, path)
            self._versions[path], self._stored = storage.version_of(path), (path, self._state)

    @classmethod
    def load(cls, path: PathLike, leaflet: Leaflet) -> Self:
        monitor, path = cls(leaflet), Path(path)
        # Taken first: if a writer comes between, the next save is refused and nothing is lost.
        monitor._versions[path.resolve()] = storage.version_of(path)
        state = storage.read(path)
        if not storage.is_tied(state.source, monitor._watcher):
            headline = state.task.headline
            raise InputError(
                f"The monitor {path} was started with another leaflet, of {state.source.rows:,} rows and "
                f"{headline.title} {headline.shown(state.source.value)}. Give that leaflet, or start a "
                "new monitor."
            )
        monitor._watcher = watcher_of(contents_of(leaflet), state.settings)
        if (
            state.source.measured.keys() != monitor._watcher.on_source.keys()
        ):  # Format 1 had only the accuracy.
            state = state.but(source=state.source.model_copy(update={"measured": monitor._watcher.on_source}))
        monitor._state, monitor._stored = state, (path.resolve(), state)
        return monitor

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike, leaflet: Leaflet, **settings: Any) -> Iterator[Self]:
        """Load the monitor or start it, keep other writers waiting, and save it unless the block fails."""
        with storage.locked(Path(path).resolve()):
            monitor = cls.load(path, leaflet) if Path(path).exists() else cls(leaflet, **settings)
            kept = dict(monitor._state.settings)
            wanted = cls(leaflet, **kept | settings)._state if settings else monitor._state
            for name, value in wanted.settings:
                if value != kept[name] and not (name == "metric" and _same_metric(wanted, monitor._state)):
                    raise InputError(
                        f"The monitor {path} was started with {name}={kept[name]!r}, not {value!r}. "
                        "Leave the option out, or start a new monitor."
                    )
            yield monitor
            stored_at, stored = monitor._stored or (None, None)
            if stored is not monitor._state or stored_at != Path(path).resolve():
                monitor.save(path)

    def _beside(self, times: Any, ids: Any, labels: Any, weights: Any) -> Beside:
        if (weights is None) != (self._state.settings.mean_weight is None):
            raise InputError(
                "Rows have weights= (--weights) exactly if the monitor was started with mean_weight= "
                "(--mean-weight), at which the alarms price them. Give both, or neither."
            )
        contents = self._watcher.contents
        given = labels is not None and not isinstance(labels, str)
        return Beside(times, ids, contents.task.cells(labels, contents.classes) if given else labels, weights)

    def _feed(
        self,
        pieces: Callable[[], Iterable[Piece]],
        origin: Any,
        batch_id: str | int | None,
        time_format: str | None,
        notices: Iterable[Notice] = (),
    ) -> Update:
        notices = [*self._watcher.notices(), *notices]
        feed = Feed(self._watcher, self._state, pieces, time_format, notices, self._awaited)
        name = file_name(origin)
        receipt = feed.run(None if batch_id is None else str(batch_id), name)
        rows = range(receipt.first_row, receipt.first_row + receipt.rows)
        return self._move_to(feed.state, feed.notices, rows)

    def _move_to(self, state: State, notices: Iterable[Notice], rows: range = range(0)) -> Update:
        """Labels may come one by one, so the estimates are worked out only when someone is to see them."""
        places = changed_places(self._state, state)
        state = self._watcher.revised(state) if places else state
        update = Update(windows_at(state, places) if places else (), tuple(notices), rows)
        self._state = state
        return update

    def __repr__(self) -> str:
        return f"Monitor(window={self._state.settings.window!r}; {len(self._state.closed):,} closed)"


def _same_metric(one: State, other: State) -> bool:
    return one.metric().full_name == other.metric().full_name
