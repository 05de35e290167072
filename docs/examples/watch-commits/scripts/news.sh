# Usage: news.sh BRANCH LAST_SEEN
# Prints, as JSON, the branch's tip and the commits that follow the last one seen. The first look only takes the tip.
set -e
tip=$(git rev-parse --verify "$1^{commit}")
range=${2:-$tip}..$tip
commits=$(git rev-list --count "$range")
changes=$(git log --reverse --stat --patch --no-ext-diff "$range" | head -c 40000 |
	tr '\t' ' ' | tr -d '\000-\011\013-\037' | LC_ALL=C sed 's/[\\"]/\\&/g; s/$/\\n/' | tr -d '\n')
printf '{"tip": "%s", "commits": %d, "changes": "%s"}\n' "$tip" "$commits" "$changes"
