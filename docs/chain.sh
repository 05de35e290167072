#!/bin/sh
# Runs each argument as a task, in order, and merges each before the next starts.
# Exits 75 when a session is parked on a question, and with a session's own code when it fails.
# Needs jq.
set -eu

for task do
	id=$(troupe run --detach -- "$task")
	while :; do
		view=$(troupe attach "$id" --json)
		field() { printf '%s\n' "$view" | jq -r "$1"; }
		[ "$(field .live)" = true ] || break
		question=$(field 'first(.questions[] | select(.blocking and (.answered | not)) | .id)')
		if [ -n "$question" ]; then
			echo "parked: troupe answer $id --question $question TEXT, or troupe stop $id"
			exit 75
		fi
		sleep "${POLL_SECONDS:-2}"
	done
	echo "$id: $(field .status)"
	[ "$(field .exit_code)" = 0 ] || exit "$(field .exit_code)"
	[ "$(field .unmerged)" = false ] || troupe sessions merge "$id"
done
