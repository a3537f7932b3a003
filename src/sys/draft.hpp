// A file that gets its name only once it is whole.
#pragma once

#include <sys/types.h>

#include "sys/file.hpp"

namespace khist {

inline constexpr mode_t private_mode = 0600;

/// With its final slash.
std::string folder_of(const std::string& path);
/// Under sudo, gives a file that khist has just made to the user who called sudo.
void give_to_caller(int file);

class Draft {
public:
    /// In the folder of `target`. If that fails, get() is negative and errno says why.
    Draft(const std::string& target, mode_t mode);
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    [[nodiscard]] int get() const { return file_.get(); }
    /// These give the file its name. If they fail, errno says why: EEXIST where add_as() finds the
    /// name taken.
    bool add_as(const std::string& target);
    bool replace(const std::string& target);

private:
    Descriptor file_;
    std::string name_; ///< For the time being. A file with none cannot be left behind.
};

} // namespace khist
