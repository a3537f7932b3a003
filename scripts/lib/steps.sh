# shellcheck shell=bash disable=SC2154
# Test steps: each has a time limit and a log, may run beside others, and counts in one total.

logs=$build/logs
rm -rf "$logs"
mkdir -p "$logs"

# run_limited SECONDS COMMAND...: COMMAND may be a function, which timeout(1) cannot run.
run_limited() {
    local limit=$1 job watchdog status=0
    shift
    set -m # The job gets a process group, so that the limit ends all of it.
    ("$@") </dev/null &
    job=$!
    (sleep "$limit" && echo "stopped at the time limit of $limit s" && kill -- "-$job") &
    watchdog=$!
    set +m
    # shellcheck disable=SC2064
    trap "kill -- -$job -$watchdog 2>/dev/null; exit 130" INT TERM
    wait "$job" || status=$?
    kill -- "-$watchdog" 2>/dev/null || true
    exit "$status"
}

# Prints "PASSED FAILED SKIPPED", from the closing lines of doctest, pytest and libFuzzer.
count_tests() {
    awk '/^\[doctest\] test cases:/ || /^[0-9]+ [a-z]+.* in [0-9.]+s/ {
             for (i = 2; i <= NF; i++) {
                 if ($i ~ /^passed/) passed += $(i - 1)
                 if ($i ~ /^(failed|error)/) failed += $(i - 1)
                 if ($i ~ /^(skipped|xfailed)/) skipped += $(i - 1)
             }
         }
         /^Done [0-9]+ runs in/ { passed++ }
         END { print passed + 0, failed + 0, skipped + 0 }' "$1"
}

# step NAME SECONDS COMMAND...: a step that fails counts as a failure even if no test says so.
# Call it with `&`, never in a condition: bash would then ignore errors inside COMMAND.
step() {
    local name=$1 log=$logs/$1.log started=$SECONDS status=0 passed failed skipped
    shift
    echo "0 1 0" >"$logs/$name.count"
    say "$name: started"
    run_limited "$@" >"$log" 2>&1 &
    wait $! || status=$?
    read -r passed failed skipped < <(count_tests "$log")
    if ((status)); then
        grep -v '^\[[0-9]*/[0-9]*] ' "$log" | tail -n 200 || true # Less the build's progress.
        say "$name: FAILED after $((SECONDS - started)) s; all its output is in $log"
        ((failed)) || failed=1
    else
        grep '^SKIPPED' "$log" | grep -v 'only in a guest' || true
        say "$name: ok in $((SECONDS - started)) s ($passed tests)"
    fi
    echo "$passed $failed $skipped" >"$logs/$name.count"
    return "$status"
}

# Waits for every step, prints the closing line, and fails if any step did.
total() {
    wait
    cat "$logs"/*.count | awk '{ passed += $1; failed += $2; skipped += $3 }
        END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
              exit failed || !passed }'
}

# Debian's interpreter has Debian's pytest; another may come first on PATH.
pytest=(/usr/bin/python3 -B -m pytest -q -rfEs --tb=short --durations=10 -p no:cacheprovider)

# Compiling the tests once here spares each guest from doing it under emulation.
precompile_live_tests() {
    /usr/bin/python3 -m pytest -qq -p no:cacheprovider --collect-only "$root/tests/live" >/dev/null || true
}

# live_in_guest KERNEL[:PREEMPTION[:CPUS]] PYTEST_ARGUMENT...: the step's time limit applies.
live_in_guest() {
    local kernel preempt cpus
    IFS=: read -r kernel preempt cpus <<<"$1"
    [[ $kernel != arm64 ]] || build=$root/build-arm64
    cd "$root/tests/live" || return
    KHIST_BUILD=$build "$root/scripts/vm" --kernel "$kernel" --preempt "$preempt" --cpus "${cpus:-2}" \
        --timeout 0 -- "${pytest[@]}" "${@:2}"
}
