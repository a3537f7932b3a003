#include "event/kernel_types.hpp"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "sys/error.hpp"
#include "sys/file.hpp"
#include "sys/text.hpp"

namespace khist {
namespace {

constexpr const char* kernel_btf_path = "/sys/kernel/btf/vmlinux";

const btf_type* bare_type(const btf* types, uint32_t id) {
    const btf_type* type = btf__type_by_id(types, id);
    while (btf_is_mod(type) || btf_is_typedef(type))
        type = btf__type_by_id(types, type->type);
    return type;
}

struct FoundMember {
    uint32_t offset;
    uint32_t type;
};

/// Looks inside anonymous structs and unions too.
std::optional<FoundMember> find_member(const btf* types, uint32_t id, std::string_view name) {
    const btf_type* type = bare_type(types, id);
    for (uint32_t index = 0; btf_is_composite(type) && index < btf_vlen(type); ++index) {
        const btf_member& member = btf_members(type)[index];
        const uint32_t offset = btf_member_bit_offset(type, index) / 8;
        if (member.name_off == 0) {
            if (const auto inner = find_member(types, member.type, name))
                return FoundMember{offset + inner->offset, inner->type};
        } else if (name == btf__name_by_offset(types, member.name_off) &&
                   btf_member_bitfield_size(type, index) == 0) {
            return FoundMember{offset, member.type};
        }
    }
    return std::nullopt;
}

uint32_t size_of(const btf* types, uint32_t id) {
    return static_cast<uint32_t>(std::max<int64_t>(btf__resolve_size(types, id), 0));
}

std::string type_name(const btf* types, uint32_t id) {
    const btf_type* type = btf__type_by_id(types, id);
    if (btf_is_ptr(type))
        return type_name(types, type->type) + " *";
    if (btf_is_mod(type))
        return type_name(types, type->type);
    const std::string name = id == 0 ? "void" : btf__name_by_offset(types, type->name_off);
    return btf_is_struct(type) ? "struct " + name : btf_is_any_enum(type) ? "enum " + name : name;
}

/// From Linux 6.16 the file can be mapped, which saves holding two copies of its 6 MB at once.
btf* map_kernel_btf() {
    const Descriptor file(open(kernel_btf_path, O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (fstat(file.get(), &status) != 0)
        return nullptr;
    const auto size = static_cast<uint32_t>(status.st_size);
    void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (bytes == MAP_FAILED)
        return nullptr;
    btf* types = btf__new(bytes, size);
    munmap(bytes, size);
    return types;
}

btf* load_kernel_btf() {
    libbpf_set_print(nullptr);
    btf* types = map_kernel_btf();
    types = types != nullptr ? types : btf__load_vmlinux_btf();
    if (types == nullptr)
        fail("this needs the kernel's type information, and /sys/kernel/btf/vmlinux has none",
             "use a kernel built with CONFIG_DEBUG_INFO_BTF");
    return types;
}

} // namespace

bool has_kernel_types() {
    struct stat status {};
    return stat(kernel_btf_path, &status) == 0 && status.st_size > 0;
}

KernelTypes::KernelTypes() : btf_(load_kernel_btf(), btf__free) {}

std::optional<uint32_t> KernelTypes::find(const char* name, uint32_t kind) const {
    const int id = btf__find_by_name_kind(btf_.get(), name, kind);
    return id > 0 ? std::optional<uint32_t>(id) : std::nullopt;
}

std::optional<MemberPath> KernelTypes::follow(uint32_t type, std::string_view path) const {
    const btf* types = btf_.get();
    MemberPath found{.offsets = {0}};
    for (const std::string& step : split(path, "->.[]")) {
        const btf_type* outer = bare_type(types, type);
        if (btf_is_array(outer)) {
            type = btf_array(outer)->type;
            found.offsets.back() += static_cast<uint32_t>(std::stoul(step)) * size_of(types, type);
            continue;
        }
        if (btf_is_ptr(outer))
            found.offsets.push_back(0);
        const auto member = find_member(types, btf_is_ptr(outer) ? outer->type : type, step);
        if (!member)
            return std::nullopt;
        found.offsets.back() += member->offset;
        type = member->type;
    }
    found.size = size_of(types, type);
    found.is_pointer = btf_is_ptr(bare_type(types, type));
    return found;
}

std::optional<MemberPath> KernelTypes::follow(const char* struct_name,
                                              std::string_view path) const {
    const auto type = find(struct_name, BTF_KIND_STRUCT);
    return type ? follow(*type, path) : std::nullopt;
}

MemberPath KernelTypes::require(const char* struct_name, std::string_view path) const {
    auto found = follow(struct_name, path);
    if (!found)
        fail(fmt::format("this kernel's struct {} has no {}", struct_name, path),
             "leave out the key or scope that needs it");
    return std::move(*found);
}

std::optional<uint32_t> KernelTypes::per_cpu_offset(std::string_view variable,
                                                    std::string_view path) const {
    const auto id = find(".data..percpu", BTF_KIND_DATASEC);
    if (!id)
        return std::nullopt;
    const btf_type* section = btf__type_by_id(btf_.get(), *id);
    for (const btf_var_secinfo& entry : std::span(btf_var_secinfos(section), btf_vlen(section))) {
        const btf_type* var = btf__type_by_id(btf_.get(), entry.type);
        if (variable != btf__name_by_offset(btf_.get(), var->name_off))
            continue;
        if (const auto member = follow(var->type, path))
            return entry.offset + member->offsets.front();
    }
    return std::nullopt;
}

std::optional<uint32_t> KernelTypes::enumerator(const char* enum_name,
                                                std::string_view name) const {
    const auto id = find(enum_name, BTF_KIND_ENUM);
    if (!id)
        return std::nullopt;
    const btf_type* type = btf__type_by_id(btf_.get(), *id);
    for (const auto& entry : std::span(btf_enum(type), btf_vlen(type)))
        if (name == btf__name_by_offset(btf_.get(), entry.name_off))
            return entry.val;
    return std::nullopt;
}

std::vector<std::pair<std::string, uint32_t>>
KernelTypes::functions(const std::string& glob) const {
    std::vector<std::pair<std::string, uint32_t>> found;
    for (uint32_t id = 1; id < btf__type_cnt(btf_.get()); ++id) {
        const btf_type* type = btf__type_by_id(btf_.get(), id);
        if (!btf_is_func(type))
            continue;
        std::string name = btf__name_by_offset(btf_.get(), type->name_off);
        if (glob_matches(glob, name))
            found.emplace_back(std::move(name), id);
    }
    std::sort(found.begin(), found.end());
    const auto same_name = [](const auto& a, const auto& b) { return a.first == b.first; };
    found.erase(std::unique(found.begin(), found.end(), same_name), found.end());
    return found;
}

std::optional<uint32_t> KernelTypes::function(const std::string& name) const {
    return find(name.c_str(), BTF_KIND_FUNC);
}

std::optional<uint32_t> KernelTypes::tracepoint(const std::string& name) const {
    return find(("btf_trace_" + name).c_str(), BTF_KIND_TYPEDEF);
}

Parameter KernelTypes::describe(uint32_t type) const {
    const btf_type* bare = bare_type(btf_.get(), type);
    Parameter parameter{.type_name = type_name(btf_.get(), type),
                        .size = size_of(btf_.get(), type)};
    if (btf_is_ptr(bare)) {
        parameter.type = IntType{};
        parameter.pointee = bare->type;
    } else if (btf_is_int(bare) && parameter.size <= 8) {
        parameter.type = {parameter.size, (btf_int_encoding(bare) & BTF_INT_SIGNED) != 0};
    } else if (btf_is_any_enum(bare)) {
        parameter.type = {parameter.size, btf_kflag(bare)};
    }
    return parameter;
}

Prototype KernelTypes::prototype(uint32_t id) const {
    const btf_type* type = btf__type_by_id(btf_.get(), id);
    // A tracepoint is a pointer to a function whose first parameter programs do not get.
    const size_t skipped = btf_is_typedef(type) ? 1 : 0;
    while (!btf_is_func_proto(type))
        type = btf__type_by_id(btf_.get(), type->type);
    Prototype prototype{.result = describe(type->type)};
    for (const btf_param& entry : std::span(btf_params(type), btf_vlen(type)).subspan(skipped)) {
        prototype.parameters.push_back(describe(entry.type));
        prototype.parameters.back().name = btf__name_by_offset(btf_.get(), entry.name_off);
    }
    return prototype;
}

} // namespace khist
