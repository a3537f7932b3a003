// Linked into the static binary. To name a user, glibc would load the NSS modules of the machine
// that it runs on, which belong to another glibc and can crash it. /etc/passwd needs no module.
#include <nss.h>

__attribute__((constructor)) static void read_users_from_files(void) {
    __nss_configure_lookup("passwd", "files");
}
