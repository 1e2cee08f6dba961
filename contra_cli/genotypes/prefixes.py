"""Finding the files that an option, or a list, names."""

from pathlib import Path

from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.text import is_file, read_blocks

_SUFFIXES = {
    "--bfile": (".bed", ".bim", ".fam"),
    "--pfile": (".pgen", ".pvar", ".psam"),
    "--bpfile": (".pgen", ".bim", ".fam"),
}
_OTHER_FORMATS = {".vcf": "--vcf", ".vcf.gz": "--vcf", ".bcf": "--vcf", ".bgen": "--bgen"}


def read_prefix_list(path: str | Path) -> list[str]:
    """A prefix a line, relative to the working folder or else to the list's own."""
    prefixes = []
    for _, text in read_blocks(path, limits.FILESETS):
        for line in text.split("\n"):
            prefix = line.strip().strip('"')
            if prefix and not prefix.startswith("#"):
                beside = str(Path(path).parent / prefix)
                prefixes.append(beside if _has_genotypes(beside) and not _has_genotypes(prefix) else prefix)
    if not prefixes:
        raise InputError(f"{path} lists no filesets; write one prefix a line.")
    return prefixes


def _stem(prefix: str, option: str) -> str | None:
    """The prefix, less any of the fileset's own suffixes, if the genotype file is there."""
    suffixes = _SUFFIXES[option]
    stems = [prefix, *(prefix.removesuffix(suffix) for suffix in (*suffixes, "."))]
    return next((stem for stem in stems if is_file(stem + suffixes[0])), None)


def _has_genotypes(prefix: str) -> bool:
    return is_file(prefix) or any(_stem(prefix, option) is not None for option in _SUFFIXES)


def find_files(prefix: str, option: str) -> list[Path]:
    stem = _stem(prefix, option)
    if stem is None:
        raise _not_found(prefix, option)
    paths = [_perhaps_compressed(stem + suffix) for suffix in _SUFFIXES[option]]
    if option == "--pfile" and not any(map(is_file, paths[1:])):
        older = find_files(stem, "--bpfile")
        return older if all(map(is_file, older)) else paths
    return paths


def _perhaps_compressed(name: str) -> Path:
    return Path(next(filter(is_file, (name, f"{name}.zst", f"{name}.gz")), name))


def _not_found(prefix: str, option: str) -> InputError:
    for suffix, flag in _OTHER_FORMATS.items():
        if prefix.endswith(suffix) or is_file(prefix + suffix):
            return InputError(f"{prefix.removesuffix(suffix)}{suffix} needs {flag}, not {option}.")
    if prefix.endswith(".ped") or is_file(f"{prefix}.ped"):
        return InputError(
            "A .ped is not read directly; convert it with plink2 --make-pgen, then use --pfile."
        )
    for other in _SUFFIXES:
        if _stem(prefix, other) is not None:
            return InputError(
                f"{prefix} is a {_SUFFIXES[other][0]} fileset; give it with {other}, not {option}."
            )
    suffix = _SUFFIXES[option][0]
    return InputError(
        f"{prefix.removesuffix(suffix)}{suffix} was not found; check the prefix given to {option}."
    )
