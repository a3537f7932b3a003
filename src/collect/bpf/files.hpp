// User space's side of bpf/kernel/file.h.
#pragma once

#include "bpf/config.h"
#include "bpf/store.h"
#include "collect/bpf/kernel.hpp"

namespace khist {

void describe_files(RunningKernel& kernel, khist_files& out);

/// For KHIST_NOTICE_FILE and KHIST_NOTICE_SOCKET: "/etc/hosts", "pipe" or "tcp 10.0.0.1:5432".
std::string file_name(const khist_notice& notice, std::string_view bytes);

} // namespace khist
