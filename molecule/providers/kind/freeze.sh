#!/bin/sh -e
# Runs a command with the kernel's settings read-only, but for those of its own network namespace.
# A privileged container gets a new /proc, so each one starts with this.
for branch in /proc/sys /proc/sys/net; do mount --bind $branch $branch; done
for tree in /proc/sys /sys; do mount -o remount,bind,ro $tree; done

# kubelet insists on these, and would write them for the whole machine. Plain files stand in for them.
covers=$(mktemp -d -p /run)
while read -r setting value; do
  echo "$value" >"$covers/${setting##*/}"
  mount --bind "$covers/${setting##*/}" "/proc/sys/$setting"
done <<END
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
END
exec "$@"
