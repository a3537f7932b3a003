# shellcheck shell=bash disable=SC2154,SC2034
# The build folders. Each is a unity build: the standard headers are most of the compile time.

build=$(realpath -m "${KHIST_BUILD:-$root/build}")

# configure FOLDER [CMAKE_OPTION...]: a folder that is already configured keeps its other settings.
configure() {
    local folder=$1 first=()
    shift
    [[ -f $folder/CMakeCache.txt ]] ||
        first=(-G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DKHIST_TESTS=OFF)
    cmake -S "$root" -B "$folder" --log-level=WARNING "${first[@]}" \
        ${KHIST_WERROR:+"-DKHIST_WERROR=$KHIST_WERROR"} "$@" >/dev/null
}

# compile FOLDER TARGET...
compile() { cmake --build "$1" --parallel "$(nproc)" --target "${@:2}"; }

build_for_live_tests() {
    configure "$build" -DKHIST_TESTS=ON
    compile "$build" programs workloads
}

build_sanitized() {
    CC=clang CXX=clang++ configure "$root/build-sanitize" -DKHIST_SANITIZE=ON -DKHIST_TESTS=ON
    compile "$root/build-sanitize" "$@"
}

build_arm64() {
    fetch_arm64
    configure "$root/build-arm64" --toolchain "$root/cmake/arm64.cmake" "-DCMAKE_SYSROOT=$arm64" \
        -DKHIST_TESTS=ON
    compile "$root/build-arm64" programs workloads
}
