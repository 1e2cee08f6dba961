#!/usr/bin/env bash
# Submit a run as one SLURM job array a stage, each waiting for the last.
#
#   cluster/slurm.sh --bfile-list chromosomes.txt --pheno traits.tsv --out results/study
#
# Takes the options of `contra-gwas run`; --out is required. Run it again to resume.
# Set JOBS (most jobs a stage), CPUS, MEMORY_MB and TIME here or in the environment, and the
# account or partition through sbatch's own SBATCH_ACCOUNT and SBATCH_PARTITION.
set -euo pipefail
: "${JOBS:=20}" "${CPUS:=8}" "${MEMORY_MB:=32000}" "${TIME:=2:00:00}"

out='' directory='' previous=''
for word; do
  case $previous in --out) out=$word ;; --work-dir) directory=$word ;; esac
  case $word in --out=*) out=${word#*=} ;; --work-dir=*) directory=${word#*=} ;; esac
  previous=$word
done
[[ $out ]] || { echo "Error: give --out on the command line." >&2; exit 2; }
directory=${directory:-$out.work}

stages=$(contra-gwas plan "$@" --memory "$MEMORY_MB")
mkdir -p -- "$directory/logs"
directory=$(realpath -- "$directory")
program=$(command -v contra-gwas)
after=()

# Words reach the job as arguments, never as script text, so any path is safe.
submit() {
  local name=$1 last=$2 script=$3 job
  shift 3
  job=$(sbatch --parsable --job-name "contra-$name" --array "0-$last" --cpus-per-task "$CPUS" \
    --mem "$MEMORY_MB" --time "$TIME" --chdir "$directory/logs" --output "$name.%a.log" \
    --kill-on-invalid-dep yes ${after[@]+"${after[@]}"} /dev/stdin "$@" <<<$'#!/bin/sh\n'"$script")
  after=(--dependency "afterok:${job%%;*}")
  echo "$name: job ${job%%;*}"
}

while read -r stage tasks; do
  jobs=$((tasks < JOBS ? tasks : JOBS))
  # shellcheck disable=SC2016
  submit "$stage" $((jobs - 1)) 'exec "$@" "$SLURM_ARRAY_TASK_ID"' "$program" task --of "$jobs" "$directory" "$stage"
done <<<"$stages"
# shellcheck disable=SC2016
submit finish 0 'exec "$@"' "$program" finish "$directory"
