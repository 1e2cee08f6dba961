"""Click options made from `Settings`, with YAML defaults and grouped help."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Any

import click
from click.core import ParameterSource

from contra_cli.config import Settings, flag_of
from contra_cli.errors import InputError

type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]

SETTINGS = {setting.name: setting for setting in fields(Settings)}
GENOTYPE_SOURCES = (
    "bfile",
    "pfile",
    "bpfile",
    "bgen",
    "vcf",
    "bfile_list",
    "pfile_list",
    "bgen_list",
    "vcf_list",
)
GENOTYPES = (*GENOTYPE_SOURCES, "sample", "chr_set")
FILTERS = ("keep", "remove", "extract", "exclude", "chr", "maf", "geno", "mind", "hwe", "min_info")
PRUNING = ("window", "step", "r2")
COMMON = ("out", "quiet", "threads", "memory")

# For commands that read a run's results, and so take no --config.
finished_run_option = click.option(
    "--out",
    type=click.Path(readable=False),
    default=Settings.out,
    show_default=True,
    metavar="PREFIX",
    help="The --out of a finished run.",
)
quiet_option = click.option("--quiet", is_flag=True, help=SETTINGS["quiet"].metadata["help"])


class GroupedCommand(click.Command):
    """Lists options under the headings that `Settings` gives them, and refuses one that is repeated."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would keep an option's last value, and drop the others in silence."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(given).items():
            if count > 1 and not parameter.multiple and not ctx.resilient_parsing:
                raise click.UsageError(f"{parameter.opts[0]} is given {count} times; keep one.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                setting = SETTINGS.get(parameter.name or "")
                groups.setdefault(setting.metadata["group"] if setting else "Options", []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _option(setting: Field[Any], default: Any) -> Decorator:
    rules, flag = setting.metadata, flag_of(setting)
    if default is True:
        flag = f"{flag}/--no-{flag[2:]}"
    kind = click.Path(readable=False) if rules.get("path") else rules["kind"]
    return click.option(
        flag,
        setting.name,
        type=click.Choice(rules["choices"]) if "choices" in rules else kind,
        is_flag=kind is bool or None,
        multiple=isinstance(default, tuple),
        default=default,
        show_default=bool(default),
        metavar=rules.get("metavar"),
        help=rules["help"],
    )


def _load_config(ctx: click.Context, _: click.Parameter, path: str | None) -> str | None:
    if path and not ctx.resilient_parsing:
        from contra_cli.inputs.yaml_file import read_config

        parameters = {parameter.name or "": parameter for parameter in ctx.command.params}
        ctx.default_map = {}
        # One file can serve several commands, so another command's keys are known but unused.
        for key, value in read_config(path, ({*parameters, *SETTINGS, "1"}) - {"config"}).items():
            parameter = parameters.get("one_is_case" if key == "1" else key)
            if parameter and value is not None:
                ctx.default_map[parameter.name or ""] = _config_value(ctx, parameter, value, f"{path}: {key}")
    return path


def _config_value(ctx: click.Context, parameter: click.Parameter, value: object, place: str) -> object:
    if isinstance(value, list) and not parameter.multiple:
        raise InputError(f"{place} takes one value, not a list.")
    try:
        return parameter.type_cast_value(
            ctx, [value] if parameter.multiple and isinstance(value, str) else value
        )
    except click.BadParameter as error:
        raise InputError(f"{place}: {error.message}") from None


def settings_options(*names: str, **defaults: Any) -> Decorator:
    """Add `--config` and the named settings to a command; `defaults` replaces their usual defaults."""

    def decorate(command: Command) -> Command:
        command = click.option(
            "--config",
            type=click.Path(readable=False),
            metavar="FILE",
            is_eager=True,
            callback=_load_config,
            help="YAML file of options. The command line wins.",
        )(command)
        for name in reversed([name for name in SETTINGS if name in names]):
            command = _option(SETTINGS[name], defaults.get(name, SETTINGS[name].default))(command)
        return command

    return decorate


def settings_from(options: Mapping[str, Any]) -> Settings:
    """The checked settings among a command's options."""
    ctx = click.get_current_context()
    typed = {
        name
        for name in (*GENOTYPE_SOURCES, "sample")
        if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    overridden = {*GENOTYPE_SOURCES, "sample"} - typed if typed - {"sample"} else set()
    return Settings(**{name: options[name] for name in options.keys() & SETTINGS.keys() - overridden})
