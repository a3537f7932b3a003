// khist-http USER GROUP: the side of khist serve that faces the network. See serve/channel.hpp.

#include <sys/socket.h>

#include "serve/account.hpp"
#include "serve/channel.hpp"
#include "serve/http/clients.hpp"
#include "sys/error.hpp"

namespace {

bool is_listening(int descriptor) {
    int listening = 0;
    socklen_t size = sizeof(listening);
    return getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 &&
           listening != 0;
}

} // namespace

int main(int argc, char** argv) {
    using namespace khist;
    try {
        if (argc != 3 || !is_listening(http_listener))
            reject("khist-http is not run by hand", "use khist serve CONFIG");
        become({static_cast<uid_t>(std::stoul(argv[1])), static_cast<gid_t>(std::stoul(argv[2]))});
        drop_capabilities();
        Clients clients(http_listener, http_channel);
        for (bool going = send_knock(http_channel); going;)
            going = clients.serve();
        return 0;
    } catch (const Error& error) {
        note(error.what());
        return static_cast<int>(error.status());
    } catch (const std::exception& error) {
        note(error.what());
        return static_cast<int>(Status::failed);
    }
}
