"""Every setting, declared once. The command line, YAML files and the Python API all build on this."""

import math
import re
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

from contra_cli.errors import InputError

METHOD_NAMES = ("contra", "ll-hrt", "01-hrt", "corr-crt", "calibrated-hrt", "dcrt")
JOINT_SHARE = 0.75  # Chosen: the joint test finds more, and CONTRA keeps enough to select on its own.
SPLITS, SPLITS_ALONE = 10, 30  # Tuned: beside the joint test, more splits find no more loci.
PCA_COMMAND_PCS = 10  # as in PLINK
_PER_JOB = ("threads", "memory", "scheduler", "quiet", "make_bed")
_WINDOW = re.compile(r"(\d+(?:\.\d+)?) ?kb|(\d+)", re.IGNORECASE)


def _setting(default: Any, kind: type, group: str, help: str, **rules: Any) -> Any:
    """Rules: `within` (inclusive), `choices`, `path`, `commas` (a list typed as A,B), `flag`, `metavar`."""
    return field(default=default, metadata={"kind": kind, "group": group, "help": help, **rules})


def _files(group: str, help: str) -> Any:
    """Lists and tables add up, so each can be given several times."""
    return _setting((), str, group, help, path=True, metavar="FILE")


def _prefixes(help: str) -> Any:
    return _setting((), str, "Input", help, path=True, metavar="PREFIX")


def _genotype_files(help: str) -> Any:
    return _setting((), str, "Input", help, path=True, metavar="PATH")


def _names(help: str) -> Any:
    return _setting((), str, "Input", help, commas=True, metavar="A,B")


def _share(default: float | None, group: str, help: str, low: float = 0, high: float = 1) -> Any:
    return _setting(default, float, group, help, within=(low, high), metavar="X")


def _count(default: int | None, group: str, help: str, low: int, high: int, metavar: str = "N") -> Any:
    return _setting(default, int, group, help, within=(low, high), metavar=metavar)


@dataclass(frozen=True)
class Settings:
    bfile: tuple[str, ...] = _prefixes("PLINK .bed/.bim/.fam. Repeat it for files split by chromosome.")
    pfile: tuple[str, ...] = _prefixes("PLINK 2 .pgen/.pvar/.psam. It can be repeated too.")
    bpfile: tuple[str, ...] = _prefixes("PLINK 2 .pgen with a .bim and .fam.")
    bgen: tuple[str, ...] = _genotype_files("BGEN 1.2 or 1.3. It can be repeated too.")
    sample: tuple[str, ...] = _genotype_files("Their .sample file: one for all, or one for each.")
    vcf: tuple[str, ...] = _genotype_files("VCF or BCF, with DS, GP or GT. It can be repeated too.")
    bfile_list: tuple[str, ...] = _files("Input", "A list of --bfile prefixes, one a line.")
    pfile_list: tuple[str, ...] = _files("Input", "A list of --pfile prefixes, one a line.")
    bgen_list: tuple[str, ...] = _files("Input", "A list of --bgen files, one a line.")
    vcf_list: tuple[str, ...] = _files("Input", "A list of --vcf files, one a line.")
    chr_set: int | None = _count(None, "Input", "Number of autosomes, if the species is not human.", 1, 95)
    pheno: tuple[str, ...] = _files(
        "Input", "Traits, one a column. Without it, the .fam or .psam gives them."
    )
    pheno_name: tuple[str, ...] = _names("The traits to analyse, if not all.")
    one_is_case: bool = _setting(False, bool, "Input", "Case/control is coded 1/0.", flag="--1")
    zero_is_missing: bool = _setting(False, bool, "Input", "Beside 1 and 2, a 0 is missing, however common.")
    minus_nine: str | None = _setting(
        None, str, "Input", "What -9 means in a quantitative trait.", choices=("missing", "value")
    )
    covar: tuple[str, ...] = _files("Input", "Covariates. Text columns are categorical.")
    covar_name: tuple[str, ...] = _names("The covariates to use, if not all.")
    condition_list: tuple[str, ...] = _files("Input", "IDs of variants to add as covariates.")
    kinship: tuple[str, ...] = _files("Input", "Related pairs (.kin0, .kin), which spare a full search.")
    genes: tuple[str, ...] = _files("Input", "Genes (GTF, GFF3 or BED), to name those at each signal.")

    keep: tuple[str, ...] = _files("Filters", "Use only these samples.")
    remove: tuple[str, ...] = _files("Filters", "Leave out these samples.")
    extract: tuple[str, ...] = _files("Filters", "Use only these variants.")
    exclude: tuple[str, ...] = _files("Filters", "Leave out these variants.")
    chr: tuple[str, ...] = _setting(
        (), str, "Filters", "Use only these chromosomes.", commas=True, metavar="1-4,22,X"
    )
    maf: float = _share(0.01, "Filters", "Least minor allele frequency.", high=0.5)
    geno: float = _share(0.1, "Filters", "Most missing calls for a variant.")
    mind: float = _share(0.1, "Filters", "Most missing calls for a sample.")
    hwe: float | None = _share(None, "Filters", "Least Hardy-Weinberg exact p-value.")
    min_info: float = _share(0.3, "Filters", "Least imputation quality, for a variant with dosages.")

    window: str = _setting("500kb", str, "Pruning", "Window, in kb or in variants.", metavar="500kb|N")
    step: int = _count(1, "Pruning", "Variants that the window moves by.", 1, 10**9)
    r2: float = _share(0.2, "Pruning", "Pairs above this r-squared conflict.")
    make_bed: bool = _setting(False, bool, "Pruning", "Also write the kept variants as OUT.bed/.bim/.fam.")

    fdr: float = _share(0.05, "Test", "False discovery rate to hold.", low=1e-12, high=0.99)
    pcs: int | None = _count(
        None, "Test", "Genetic PCs; 0 if --covar has your own. `run` takes those clear of the noise.", 0, 200
    )
    joint_share: float | None = _share(
        None, "Test", f"The joint test's share of the FDR; 0 is CONTRA alone.  [default: {JOINT_SHARE}]"
    )
    resolution: str = _setting(
        "locus", str, "Test", "Test LD blocks, or single SNPs after pruning.", choices=("locus", "snp")
    )
    method: str = _setting(
        "contra",
        str,
        "Test",
        "The statistic. All need a good conditional; corr-crt fails worst without one.",
        choices=METHOD_NAMES,
    )
    correction: str = _setting(
        "bh", str, "Test", "Benjamini-Hochberg, or the stricter Benjamini-Yekutieli.", choices=("bh", "by")
    )
    splits: int | None = _count(
        None,
        "Test",
        f"Training/test splits to combine.  [default: {SPLITS}; {SPLITS_ALONE} for CONTRA alone]",
        1,
        1000,
    )
    train_fraction: float = _share(0.8, "Test", "Share of samples that trains the model.", 0.1, 0.9)
    resamples: int | None = _count(None, "Test", "Draw M times, in place of the saddlepoint.", 1, 10**7, "M")
    screen: bool = _setting(True, bool, "Test", "Test only what the training model keeps.")
    seed: int = _count(1, "Test", "Seed of every random choice.", 0, 2**63 - 1)

    out: str = _setting("contra", str, "Output", "Prefix of the output files.", path=True, metavar="PREFIX")
    work_dir: str | None = _setting(
        None, str, "Output", "Run directory, for resuming.  [default: OUT.work]", path=True, metavar="DIR"
    )
    snp_tables: str = _setting(
        "plain",
        str,
        "Output",
        "How to write each trait's table of variants.",
        choices=("plain", "gzip", "none"),
    )
    quiet: bool = _setting(False, bool, "Output", "Print only warnings and errors.")
    threads: int | None = _count(None, "Resources", "Threads.  [default: the job's cores]", 1, 4096)
    memory: int | None = _count(None, "Resources", "Memory cap.  [default: the job's]", 1, 10**9, "MB")
    scheduler: str | None = _setting(None, str, "Resources", "Run on this Dask scheduler.", metavar="ADDRESS")

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _checked(setting, getattr(self, setting.name)))
        if self.out.endswith(("/", "/.")) or self.out in (".", ".."):
            raise InputError(f"--out {self.out} ends in a folder; add a name for the files, such as study.")
        if self.one_is_case and self.zero_is_missing:
            raise InputError("--1 reads 0 as a value, and --zero-is-missing does not; give one of them.")
        if self.joint_share and self.resolution == "snp":
            raise InputError("The joint test selects loci, so --resolution snp needs --joint-share 0.")
        size, in_kb = self.window_size
        if in_kb and self.step != 1:
            raise InputError("--step must be 1 when --window is in kb; give --window in variants to step.")
        if not in_kb and (size < 2 or self.step > size):
            raise InputError(f"--window {self.window} must be at least 2 variants and at least --step.")

    def portable(self) -> dict[str, Any]:
        """What decides the results, with paths that hold from any folder."""
        values: dict[str, Any] = {}
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.name in _PER_JOB or value is None or value == ():
                continue
            items = list(value) if isinstance(value, tuple) else [value]
            if setting.metadata.get("path"):
                items = [str(Path(item).absolute()) for item in items]
            values[setting.name] = items if isinstance(value, tuple) else items[0]
        return values

    @property
    def input_files(self) -> list[str]:
        """The lists and tables."""
        named = [setting.name for setting in fields(self) if setting.metadata.get("metavar") == "FILE"]
        return [path for name in named for path in getattr(self, name)]

    @property
    def needs_decoding(self) -> bool:
        return bool(self.bgen or self.vcf or self.bgen_list or self.vcf_list)

    @property
    def window_size(self) -> tuple[int, bool]:
        """The pruning window, and whether it is in base pairs rather than in variants."""
        match = _WINDOW.fullmatch(self.window)
        if not match:
            raise InputError(f"--window {self.window} is neither a length like 500kb nor a count like 50.")
        size = round(float(match[1]) * 1000) if match[1] else int(match[2])
        return min(size, 2**40), bool(match[1])


def flag_of(setting: Field[Any]) -> str:
    return setting.metadata.get("flag", "--" + setting.name.replace("_", "-"))


def _checked(setting: Field[Any], value: Any) -> Any:
    rules, flag = setting.metadata, flag_of(setting)
    if isinstance(setting.default, tuple):
        items = [
            str(item) for item in (value if isinstance(value, list | tuple) else [value]) if item is not None
        ]
        if rules.get("commas"):
            items = [part.strip() for item in items for part in item.split(",") if part.strip()]
        if "" in items:
            raise InputError(f"{flag} is empty; give a value or leave the option out.")
        return tuple(items)
    if value is None:
        return setting.default
    if rules["kind"] is bool and value not in (True, False):
        raise InputError(f"{flag} {value!r} is neither True nor False.")
    if rules["kind"] is int and isinstance(value, float) and not value.is_integer():
        raise InputError(f"{flag} {value} is not a whole number.")
    try:
        value = rules["kind"](value)
    except TypeError, ValueError:
        raise InputError(f"{flag} {value!r} is not a number.") from None
    if "choices" in rules and value not in rules["choices"]:
        raise InputError(f"{flag} {value} is not one of {', '.join(rules['choices'])}.")
    low, high = rules.get("within", (None, None))
    if low is not None and not low <= value <= high:
        as_percent = high <= 1 and math.isfinite(value) and value >= 1 and low <= value / 100 <= high
        hint = f"; did you mean {value / 100:g}?" if as_percent else "."
        raise InputError(f"{flag} {value:g} is not between {low:g} and {high:g}{hint}")
    if value == "":
        raise InputError(f"{flag} is empty; give a value or leave the option out.")
    return value
