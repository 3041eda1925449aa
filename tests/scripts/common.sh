# Sourced by the script tests. They run in the folder that holds tests/ and examples/, with the paths
# of the command and the library in $command and $library.
set -eu
unset CK_RUN_SUITE CK_RUN_CASE SAMEBITS_ISA SAMEBITS_PLUGIN_PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect STATUS PATTERN COMMAND...: the command exits with that status, and a line matches.
expect() {
    wanted=$1 pattern=$2 status=0
    shift 2
    "$@" >"$work/output" 2>&1 || status=$?
    if [ "$status" -ne "$wanted" ] || ! grep -q -e "$pattern" "$work/output"; then
        cat "$work/output"
        echo "FAILED: $* exited with $status; expected $wanted and a line with: $pattern"
        exit 1
    fi
}
