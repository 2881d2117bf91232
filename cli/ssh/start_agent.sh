#!/bin/sh
# Runs on the far side of `run --ssh`. The CLI defines these first:
#   system   what `uname -sm` must say      release  this build's name in the cache
#   files    SIZE:PATH for each file        say      a function that talks to the CLI
# shellcheck disable=SC2154

if [ "$(uname -sm)" != "$system" ]; then
  say foreign "$(uname -sm)"
  exit
fi

is_whole() {
  for file in $files; do
    [ -f "$1/${file#*:}" ] && [ "$(wc -c <"$1/${file#*:}")" -eq "${file%%:*}" ] || return 1
  done
}

is_ours() {
  # shellcheck disable=SC3067
  [ -O "$1" ] && [ ! -L "$1" ]
}

# With room for a file that may be executed.
is_usable() (
  umask 077
  mkdir -p "$1" && is_ours "$1" && echo >"$1/test.$$" && chmod +x "$1/test.$$" && [ -x "$1/test.$$" ]
  status=$?
  rm -f "$1/test.$$"
  exit $status
) 2>/dev/null

# The CLI sends a file only when asked, so head can't read past it.
copy_to() (
  umask 077
  new=$1.new.$$
  trap 'rm -rf "$new"' EXIT
  trap exit HUP PIPE TERM
  for file in $files; do
    path=${file#*:}
    mkdir -p "$new/${path%/*}" || exit
    say send "$path"
    # What does not fit must be read all the same, so that we can try another folder.
    head -c "${file%%:*}" | { cat >"$new/$path" && chmod +x "$new/$path" || ! cat >/dev/null; } || exit
  done
  is_whole "$new" || exit
  is_whole "$1" || { rm -rf "$1" && mv "$new" "$1"; }
)

start_from() {
  if ! complaint=$("$1/bin/kernwire-agent" --version 2>&1 </dev/null); then
    say failed "it does not run there: $complaint"
    exit
  fi
  say ready
  exec "$1/bin/kernwire-agent" --ssh
}

set -- "${XDG_CACHE_HOME:-$HOME/.cache}/kernwire" "/var/tmp/kernwire-$(id -u)" "/tmp/kernwire-$(id -u)"
for cache; do
  is_ours "$cache" && is_whole "$cache/$release" && start_from "$cache/$release"
done
for cache; do
  is_usable "$cache" && copy_to "$cache/$release" 2>/dev/null && start_from "$cache/$release"
done
say failed "none of ~/.cache, /var/tmp and /tmp has space for programs, and lets them run. Set XDG_CACHE_HOME there to a folder that does."
