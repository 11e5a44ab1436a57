#!/bin/bash
# Helper for piezo's units. It reports problems while the agent is not running.
set -u
issue=/etc/issue.d/50-piezo.issue

# say TEXT: write TEXT to the journal, the login screen and every console.
say() {
    local text tty
    text=$(printf 'piezo: %s' "$1" | tr -d '\000-\011\013-\037\177')
    echo "$text"
    mkdir -p "${issue%/*}"
    printf '%s\n\n' "${text//\\/\\\\}" > $issue
    agetty --reload 2> /dev/null
    for tty in $(< /sys/class/tty/console/active); do
        # A console that nobody reads must not hold up the install.
        printf '\r\n%s\r\n' "${text//$'\n'/$'\r\n'}" | dd of="/dev/$tty" oflag=nonblock,noctty conv=nocreat status=none
    done
}

# await_clock: a wrong clock fails every certificate. Wait half a minute at most: a site may have no
# time server, and whatever fails is tried again. A machine without an address cannot reach one.
await_clock() {
    if [ -n "$(ip -oneline address show scope global)" ]; then
        chronyc waitsync 30 0 0 1
    fi
}

# pull: pull $PIEZO_IMAGE, retrying forever, and tag it with the name that piezo.service runs.
pull() {
    local id reason problem said='' delay=4
    until id=$(timeout 10m podman pull --quiet --cert-dir=/etc/piezo/ca ${PIEZO_INSECURE_REGISTRY:+--tls-verify=false} \
        -- "$PIEZO_IMAGE" 2> /run/piezo-pull.log); do
        reason=$(tail -n 1 /run/piezo-pull.log)
        reason=${reason:-no answer in 10 minutes}
        # A certificate error quotes the current time, which must not make it a new problem.
        problem=${reason%%: current time *}
        case $reason in
        *'current time '*' is before '*) reason+=$'\nThe clock is probably wrong. Set it in the firmware or the BMC, or let the machine reach a time server.' ;;
        *'current time '*' is after '*) reason+=$'\nEither the clock is wrong or the certificate of the registry has expired.' ;;
        esac
        if [ "$problem" != "$said" ]; then
            say "cannot get $PIEZO_IMAGE; trying again until it works
$reason
This machine's clock says $(date -u '+%F %T') UTC."
            said=$problem
        fi
        # The jitter spreads out a rack that was powered on at once.
        sleep $((delay / 2 + RANDOM % delay))
        delay=$((delay < 32 ? delay * 2 : 32))
    done
    rm -f $issue
    podman tag "$id" localhost/piezo-agent
}

# stopped: explain a crash or a failed start, which the agent could not report itself.
# Nobody may be able to log in, so the cause itself must be on the console.
stopped() {
    local log
    # With status 5, the agent has left its own notice. Any other notice is out of date.
    if [ "$SERVICE_RESULT" = success ] || { [ "${EXIT_STATUS:-}" = 5 ] && [ -e $issue ]; }; then
        return
    fi
    log=$(journalctl --quiet --identifier=piezo --lines=2000 --output=cat)
    # After a crash, the cause comes before a long stack trace.
    say "stopped ($SERVICE_RESULT, status ${EXIT_STATUS:-unknown}); restart the machine to try again
$(grep -E -m 1 -A 11 '^(panic|fatal error): ' <<< "$log" || tail -n 12 <<< "$log")"
}

"$1"
