# braid-reaper: ends the ranks of a job when their launcher is gone.
# shellcheck shell=sh disable=SC2086
# Reads one command a line. A target is a process id, or a process group's with a minus sign.
# Its argument is the time from the last signal until SIGKILL, in tenths of a second.
trap '' HUP INT QUIT TERM USR1
targets=
last=TERM

while read -r command argument; do
  case $command in
    watch) targets="$targets $argument" ;;
    signal) kill -s "$argument" -- $targets ;;
    stop) last=$argument; break ;;
    release)
      case $argument in -*) kill -s KILL -- "$argument" ;; esac
      kept=
      for target in $targets; do [ "$target" = "$argument" ] || kept="$kept $target"; done
      targets=$kept
      ;;
  esac
done

alive() {
  for target in $targets; do kill -s 0 -- "$target" && return 0; done
  return 1
}

kill -s "$last" -- $targets
tenths=0
while alive && [ $((tenths += 1)) -le "$1" ]; do sleep 0.1; done
alive && kill -s KILL -- $targets
exit 0
