# Usage: check.sh RUNS_SO_FAR COMMAND...
# Runs the tests, and prints how they went as JSON. The whole output is kept as tests.log.
runs=$(($1 + 1))
shift
command -v "$1" >/dev/null || { echo "$1 was not found" >&2; exit 127; }

log=$TROUPE_MACHINE_DATA_DIR/tests.log
if "$@" >"$log" 2>&1; then passed=true; else passed=false; fi
output=$(tail -c 6000 "$log" | tr '\t' ' ' | tr -d '\000-\011\013-\037' | LC_ALL=C sed 's/[\\"]/\\&/g; s/$/\\n/' | tr -d '\n')
printf '{"passed": %s, "runs": %d, "output": "%s"}\n' "$passed" "$runs" "$output"
