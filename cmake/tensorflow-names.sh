#!/bin/sh
# Adds or removes the links that make Runnel this prefix's libtensorflow. It adds none if another
# libtensorflow is there, and removes only its own.
set -eu
cd "$(dirname "$0")/../.."

links="
lib/libtensorflow.so:runnel/libtensorflow.so
lib/libtensorflow.so.2:runnel/libtensorflow.so.2
lib/libtensorflow_framework.so:runnel/libtensorflow_framework.so
lib/libtensorflow_framework.so.2:runnel/libtensorflow_framework.so.2
lib/pkgconfig/tensorflow.pc:../runnel/tensorflow.pc
include/tensorflow:runnel/abi/tensorflow"

is_ours() { echo "$links" | grep -qxF "$1:$(readlink "$1")"; }

case "${1:-}" in
  add)
    for path in lib/libtensorflow.so* lib/libtensorflow_framework.so* lib/pkgconfig/tensorflow.pc \
                include/tensorflow; do
      if { [ -e "$path" ] || [ -L "$path" ]; } && ! is_ours "$path"; then
        echo "Keeping $PWD/$path. Runnel's libtensorflow is in $PWD/lib/runnel."
        exit 0
      fi
    done
    for link in $links; do is_ours "${link%:*}" || ln -s "${link#*:}" "${link%:*}"; done
    ;;
  remove)
    for link in $links; do ! is_ours "${link%:*}" || rm "${link%:*}"; done
    ;;
  *)
    echo "Usage: $0 add|remove" >&2
    exit 2
    ;;
esac
