"""A hook that fills the two reference pages from the code, so that neither can fall behind it."""

import html
import inspect
import re

import griffe
import typer

from shiftgauge.cli import app


def on_page_markdown(markdown, page, config, **_):
    markdown = markdown.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}")
    if "<!-- commands -->" in markdown:
        page.meta["search"] = {"boost": 3}
        commands = typer.main.get_command(app).commands
        lines = (line for name, command in commands.items() for line in described(name, command))
        return markdown.replace("<!-- commands -->", "\n".join(lines))
    if "<!-- returned types -->" in markdown:
        page.meta["search"] = {"boost": 0.005}  # Its many short headings would always come first.
        handler = config.plugins["mkdocstrings"].get_handler("python")
        listed = re.findall(r"^::: (\S+)", markdown, re.MULTILINE)
        types = returned_types([handler.collect(name, handler.get_options({})) for name in listed])
        options = "    options: {show_root_full_path: false}"
        return markdown.replace(
            "<!-- returned types -->", "".join(f"::: {t.path}\n{options}\n" for t in types)
        )
    return markdown


def described(name, command):
    inner = getattr(command, "commands", {})
    yield f"{'#' * (2 + name.count(' '))} {name}\n\n{as_text(inspect.cleandoc(command.help or ''))}\n"
    for word, each in inner.items():
        yield from described(f"{name} {word}", each)
    if inner:
        return
    context = typer.Context(command)
    yield f"```text\nshiftgauge {name} {' '.join(command.collect_usage_pieces(context))}\n```\n"
    yield "| Argument or option | Meaning |\n|---|---|"
    for flag, meaning in filter(None, (each.get_help_record(context) for each in command.params)):
        cell = " ".join(as_text(meaning).split()).replace("|", "&#124;")
        flag = re.sub(r"--[\w-]+", r'<span class="flag">\g<0></span>', html.escape(flag))
        yield f"| <code>{flag.replace('|', '&#124;<wbr>')}</code> | {cell} |"
    yield ""


def as_text(words):
    """Help is plain text, in which only backticks mean what they do in Markdown."""
    parts = re.split(r"(`[^`]*`)", words)
    parts[::2] = (re.sub(r"[\\*_\[\]]", r"\\\g<0>", html.escape(part, quote=False)) for part in parts[::2])
    return "".join(parts)


def returned_types(listed):
    """The classes that the listed names return or hold, however deep, and that have no public name."""
    public = [each for one in listed for each in (exported(one) if one.is_module else [one])]
    seen, waiting, found = {one.canonical_path for one in public}, list(public), []
    while waiting:
        for kind in classes_given_by(waiting.pop()):
            if kind.path not in seen:
                seen.add(kind.path)
                found.append(kind)
                waiting.append(kind)
    return sorted(found, key=lambda kind: (kind.name, kind.path))


def exported(module):
    return [module[str(name)] for name in module.exports]


def classes_given_by(one):
    if one.is_class:
        for name, member in one.all_members.items():
            if not name.startswith("_"):
                yield from classes_given_by(member)
        return
    annotation = getattr(one, "annotation", None)
    for part in annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else ():
        if isinstance(part, griffe.ExprName) and part.canonical_path.startswith("shiftgauge."):
            named = one.modules_collection[part.canonical_path]
            if named.is_class and not named.name.startswith("_"):
                yield named.final_target if named.is_alias else named
