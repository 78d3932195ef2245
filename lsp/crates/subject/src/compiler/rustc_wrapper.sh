#!/bin/sh
# Cargo calls this script in place of rustc. For the marked crate it prints the working directory,
# the command line and the environment on one line, and fails, so that cargo asks again next time.
print_arguments() {
    for argument; do
        case $argument in
        @*) tr '\n' '\0' <"${argument#@}" ;;
        *) printf '%s\0' "$argument" ;;
        esac
    done
}
if case "$*" in *@*) print_arguments "$@" | grep -q speclens_capture ;; *speclens_capture*) ;; *) false ;; esac; then
    # Cargo removes control characters from the output, so the bytes are printed in hexadecimal.
    printf 'speclens_capture'
    { print_arguments "$PWD" "$@" speclens_environment && env -0; } | od -An -v -tx1 | tr '\n' ' '
    echo
    exit 1
fi
# The driver catches panics, so every dependency must unwind.
case "$*" in *panic=abort*) exec "$@" -Cpanic=unwind ;; esac
exec "$@"
