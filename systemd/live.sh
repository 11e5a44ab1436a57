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

# pull: pull $PIEZO_IMAGE, retrying forever, and tag it with the name that piezo.service runs.
pull() {
    local id reason said='' delay=4
    until id=$(timeout 10m podman pull --quiet --cert-dir=/etc/piezo/ca -- "$PIEZO_IMAGE" 2> /run/piezo-pull.log); do
        reason=$(tail -n 1 /run/piezo-pull.log)
        reason=${reason:-no answer in 10 minutes}
        if [ "$reason" != "$said" ]; then
            say "cannot get $PIEZO_IMAGE; trying again until it works
$reason
This machine's clock says $(date -u '+%F %T') UTC."
            said=$reason
        fi
        # The jitter spreads out a rack that was powered on at once.
        sleep $((delay / 2 + RANDOM % delay))
        delay=$((delay < 32 ? delay * 2 : 32))
    done
    rm -f $issue
    podman tag "$id" localhost/piezo-agent
}

# stopped: explain a crash or a failed start, which the agent could not report itself.
stopped() {
    if [ "$SERVICE_RESULT" != success ] && [ ! -e $issue ]; then
        say "stopped with status ${EXIT_STATUS:-unknown}; \"journalctl -t piezo\" ends with
$(journalctl --quiet --identifier=piezo --lines=5 --output=cat)"
    fi
}

"$1"
