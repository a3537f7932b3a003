// The running kernel's types, from its BTF.
#pragma once

#include <map>
#include <memory>

#include "event/c_type.hpp"

struct btf;

namespace khist {

struct Parameter {
    std::string name;
    CType type;
};

struct Prototype {
    std::vector<Parameter> parameters;
    CType result;
};

bool has_kernel_types();

/// Copies share the data, which takes several megabytes. So does every CType that comes from it.
class KernelTypes {
public:
    /// Fails, with the remedy, on a kernel without BTF.
    KernelTypes();
    /// A module's own types, if the kernel has them. It does not find those of the kernel itself.
    [[nodiscard]] std::optional<KernelTypes> of_module(const std::string& name) const;

    /// By a name such as "struct sock" or "pid_t".
    [[nodiscard]] std::optional<CType> find(const std::string& name) const;
    [[nodiscard]] std::optional<uint32_t> id_of(const std::string& name) const;
    /// Where a per-CPU variable, or a member of it, lies in each CPU's area.
    [[nodiscard]] std::optional<uint32_t> per_cpu_offset(std::string_view variable,
                                                         std::string_view member = {}) const;
    [[nodiscard]] std::optional<uint64_t> enumerator(const std::string& enum_name,
                                                     std::string_view name) const;

    /// The type ids of the functions whose names match, by name.
    [[nodiscard]] std::map<std::string, uint32_t>
    functions(const std::vector<std::string>& globs) const;
    [[nodiscard]] std::optional<uint32_t> function(const std::string& name) const;
    [[nodiscard]] Prototype prototype(uint32_t function) const;
    /// The type id that a raw tracepoint program attaches to.
    [[nodiscard]] std::optional<uint32_t> tracepoint(const std::string& name) const;
    [[nodiscard]] std::optional<std::vector<Parameter>>
    tracepoint_parameters(const std::string& name) const;

private:
    KernelTypes(std::shared_ptr<btf> types, uint32_t first_id);
    [[nodiscard]] std::optional<uint32_t> find_id(const std::string& name, uint32_t kind) const;

    std::shared_ptr<btf> btf_;
    uint32_t first_id_ = 1;
    mutable std::map<std::pair<std::string, uint32_t>, std::optional<uint32_t>> found_;
};

/// The function that calls a tracepoint's probes, when it has more than one.
std::string iterator_of_tracepoint(const std::string& name);

} // namespace khist
