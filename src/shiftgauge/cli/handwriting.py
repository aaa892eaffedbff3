"""shiftgauge handwriting"""

from pathlib import Path
from typing import Annotated

import typer

from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.core.errors import InputError, listed
from shiftgauge.storage.files import check_output

app = typer.Typer(help="Learn one letter from a few pen strokes, and write it anew.", no_args_is_help=True)

_Files = Annotated[list[Path], typer.Argument(metavar="PEN_FILES...", help="UJI pen files, or their folder.")]
_Model = Annotated[Path, typer.Argument(metavar="MODEL", help="What `handwriting train` wrote.")]
_Sheet = Annotated[Path, option("The SVG file to write.", "-o", "--output")]
_Letter = Annotated[str, option("Which letter, such as a. Case matters.")]
_Temperature = Annotated[float, option("0 is the likeliest path, and 1 the model's own scatter.")]


@app.command()
def draw(files: _Files, letter: _Letter, output: _Sheet) -> None:
    """Draw the examples of a letter."""
    from shiftgauge.applications.handwriting import read_uji, write_svg
    from shiftgauge.applications.handwriting.learning import examples_of

    _check_sheet(output, *files)
    examples = examples_of(read_uji(files), letter)
    write_svg(examples, output)
    print(f"Drew {len(examples):,} examples of {letter!r} in {output}")


@app.command()
def train(
    files: _Files,
    letter: _Letter,
    output: Annotated[Path, option("The model file to write.", "-o", "--output")],
    stretch: Annotated[float, option("Stretch x and y by up to this share at each step. 0 is off.")] = 0.1,
    hold_out: Annotated[int, option("Keep the last writers out of training, and score their strokes.")] = 0,
    steps: Annotated[int | None, option("Steps of the optimiser; 500 by default.")] = None,
    points: Annotated[int | None, option("Resample a character to this many; 24 by default.")] = None,
    hidden: Annotated[int | None, option("The size of the decoder's state; 48 by default.")] = None,
    seed: common.Seed = 0,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Train a model of one letter."""
    from shiftgauge.applications import handwriting
    from shiftgauge.applications.handwriting.learning import examples_of

    check_output(
        output, "handwriting model", *files, *(file for each in files for file in each.glob("UJIpenchars*"))
    )
    examples = examples_of(handwriting.read_uji(files), letter)
    writers = list(dict.fromkeys(example.writer for example in examples))
    if not 0 <= hold_out < len(writers):
        raise InputError(f"There are {len(writers)} writers, so --hold-out is from 0 to {len(writers) - 1}.")
    held_out = writers[len(writers) - hold_out :]
    known = [example for example in examples if example.writer not in held_out]
    unseen = [example for example in examples if example.writer in held_out]
    sizes = common.given(steps=steps, points=points, hidden=hidden)
    model = handwriting.train(known, stretch=stretch, seed=seed, progress=False if quiet else None, **sizes)
    model.save(output)

    score = float(model.log_likelihood(unseen, seed=seed).mean()) if unseen else None
    lines = [f"Learned {letter!r} from {len(known):,} examples, and wrote {output}"]
    if unseen:
        lines.append(f"Held-out log-likelihood: {score:.2f} nats a point, for {listed(held_out)}")
    fields = {"letter": letter, "examples": len(known), "held_out": held_out, "log_likelihood": score}
    common.finish("\n".join(lines), fields, as_json)


@app.command()
def sample(
    model: _Model,
    output: _Sheet,
    count: Annotated[int, option("How many characters.")] = 20,
    temperature: _Temperature = 0.25,
    prior: Annotated[bool, option("Draw codes from the prior, not from the examples.", "--prior")] = False,
    seed: common.Seed = 0,
) -> None:
    """Write new characters."""
    from shiftgauge.applications.handwriting import load, write_svg

    _check_sheet(output, model)
    write_svg(load(model).sample(count, temperature=temperature, prior=prior, seed=seed), output)
    print(f"Drew {count:,} samples in {output}")


@app.command()
def reconstruct(
    model: _Model, files: _Files, output: _Sheet, temperature: _Temperature = 0.0, seed: common.Seed = 0
) -> None:
    """Draw each example of the model's letter above the model's version of it."""
    from shiftgauge.applications.handwriting import load, read_uji, write_svg
    from shiftgauge.applications.handwriting.learning import examples_of

    _check_sheet(output, model, *files)
    trained = load(model)
    examples = examples_of(read_uji(files), trained.letter)
    rewritten = trained.reconstruct(examples, temperature=temperature, seed=seed)
    write_svg({"written": examples, "reconstructed": rewritten}, output)
    print(f"Drew {len(examples):,} reconstructions in {output}")


def _check_sheet(output: Path, *inputs: Path) -> None:
    check_output(output, None, *inputs)
    if output.suffix.lower() != ".svg":
        raise InputError(f"The drawing is SVG, but the output is named {output}. End its name in .svg.")
