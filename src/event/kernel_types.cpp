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

using SharedBtf = std::shared_ptr<btf>;

std::string declared_name(const btf* types, uint32_t id) {
    const btf_type* type = btf__type_by_id(types, id);
    if (btf_is_ptr(type))
        return declared_name(types, type->type) + " *";
    if (btf_is_mod(type))
        return declared_name(types, type->type);
    if (btf_is_array(type))
        return fmt::format("{}[{}]", declared_name(types, btf_array(type)->type),
                           btf_array(type)->nelems);
    const std::string name = id == 0 ? "void" : btf__name_by_offset(types, type->name_off);
    if (btf_is_func_proto(type))
        return "function";
    if (btf_is_union(type))
        return "union " + name;
    return btf_is_struct(type) || btf_is_fwd(type) ? "struct " + name
           : btf_is_any_enum(type)                 ? "enum " + name
                                                   : name;
}

CType describe_type(const SharedBtf& types, uint32_t id);

LazyType lazy_type(const SharedBtf& types, uint32_t id) {
    return [types, id] { return describe_type(types, id); };
}

std::vector<CMember> members_of(const SharedBtf& types, const btf_type* record) {
    std::vector<CMember> members;
    for (uint32_t index = 0; index < btf_vlen(record); ++index) {
        const btf_member& entry = btf_members(record)[index];
        const CMember member{btf__name_by_offset(types.get(), entry.name_off),
                             btf_member_bit_offset(record, index),
                             btf_member_bitfield_size(record, index),
                             btf_is_union(record) && index > 0, lazy_type(types, entry.type)};
        if (!member.name.empty()) {
            members.push_back(member);
        } else if (const CType anonymous = member.type(); anonymous.members) {
            for (CMember& inner : anonymous.members()) {
                inner.bit_offset += member.bit_offset;
                inner.is_overlaid = inner.is_overlaid || member.is_overlaid;
                members.push_back(std::move(inner));
            }
        }
    }
    return members;
}

std::vector<Symbol> enumerators_of(const btf* types, const btf_type* type) {
    std::vector<Symbol> symbols;
    if (btf_is_enum(type))
        for (const auto& entry : std::span(btf_enum(type), btf_vlen(type)))
            symbols.push_back({btf_kflag(type) ? static_cast<uint64_t>(entry.val)
                                               : static_cast<uint32_t>(entry.val),
                               btf__name_by_offset(types, entry.name_off)});
    return symbols;
}

CType describe_type(const SharedBtf& types, uint32_t id) {
    CType described{
        .name = declared_name(types.get(), id),
        .size = static_cast<uint32_t>(std::max<int64_t>(btf__resolve_size(types.get(), id), 0))};
    const btf_type* type = btf__type_by_id(types.get(), id);
    const auto name = [&] {
        return std::string_view(btf__name_by_offset(types.get(), type->name_off));
    };
    for (; btf_is_mod(type) || btf_is_typedef(type);
         type = btf__type_by_id(types.get(), type->type)) {
        described.is_const = described.is_const || btf_is_const(type);
        described.is_big_endian = described.is_big_endian || name().starts_with("__be");
    }
    if (btf_is_ptr(type) || btf_is_array(type)) {
        described.kind = btf_is_ptr(type) ? CType::Kind::pointer : CType::Kind::array;
        described.target = lazy_type(types, btf_is_ptr(type) ? type->type : btf_array(type)->type);
    } else if (btf_is_composite(type)) {
        described.kind = CType::Kind::record;
        described.members = [types, type] { return members_of(types, type); };
    } else if ((btf_is_int(type) || btf_is_any_enum(type)) && is_integer_size(described.size)) {
        described.kind = CType::Kind::integer;
        described.is_char = name() == "char";
        described.is_signed =
            btf_is_int(type) ? (btf_int_encoding(type) & BTF_INT_SIGNED) != 0 : btf_kflag(type);
        described.symbols = enumerators_of(types.get(), type);
    }
    return described;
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

KernelTypes::KernelTypes() {
    static std::weak_ptr<btf> in_use;
    btf_ = in_use.lock();
    if (!btf_)
        in_use = btf_ = SharedBtf(load_kernel_btf(), btf__free);
}

KernelTypes::KernelTypes(std::shared_ptr<btf> types, uint32_t first_id)
    : btf_(std::move(types)), first_id_(first_id) {}

std::optional<KernelTypes> KernelTypes::of_module(const std::string& name) const {
    btf* own = btf__parse_raw_split(("/sys/kernel/btf/" + name).c_str(), btf_.get());
    if (own == nullptr)
        return std::nullopt;
    return KernelTypes(SharedBtf(own, [base = btf_](btf* types) { btf__free(types); }),
                       btf__type_cnt(btf_.get()));
}

std::optional<uint32_t> KernelTypes::find_id(const std::string& name, uint32_t kind) const {
    const auto [known, is_new] = found_.try_emplace({name, kind});
    const uint32_t count = btf__type_cnt(btf_.get());
    for (uint32_t id = first_id_; is_new && id < count && !known->second; ++id) {
        const btf_type* type = btf__type_by_id(btf_.get(), id);
        if (btf_kind(type) == kind && name == btf__name_by_offset(btf_.get(), type->name_off))
            known->second = id;
    }
    return known->second;
}

std::optional<uint32_t> KernelTypes::id_of(const std::string& name) const {
    const std::string tag = name.substr(0, name.find(' '));
    const uint32_t kind = tag == "struct"  ? BTF_KIND_STRUCT
                          : tag == "union" ? BTF_KIND_UNION
                          : tag == "enum"  ? BTF_KIND_ENUM
                                           : BTF_KIND_TYPEDEF;
    return find_id(name.substr(name.find(' ') + 1), kind);
}

std::optional<CType> KernelTypes::find(const std::string& name) const {
    const auto id = id_of(name);
    return id ? std::optional(describe_type(btf_, *id)) : std::nullopt;
}

std::optional<uint32_t> KernelTypes::per_cpu_offset(std::string_view variable,
                                                    std::string_view member) const {
    const auto id = find_id(".data..percpu", BTF_KIND_DATASEC);
    if (!id)
        return std::nullopt;
    const btf_type* section = btf__type_by_id(btf_.get(), *id);
    for (const btf_var_secinfo& entry : std::span(btf_var_secinfos(section), btf_vlen(section))) {
        const btf_type* var = btf__type_by_id(btf_.get(), entry.type);
        if (variable != btf__name_by_offset(btf_.get(), var->name_off))
            continue;
        if (member.empty())
            return entry.offset;
        if (const auto found = describe_type(btf_, var->type).member(member))
            return entry.offset + found->bit_offset / 8;
    }
    return std::nullopt;
}

std::optional<uint64_t> KernelTypes::enumerator(const std::string& enum_name,
                                                std::string_view name) const {
    for (const Symbol& symbol : find("enum " + enum_name).value_or(CType{}).symbols)
        if (symbol.name == name)
            return symbol.value;
    return std::nullopt;
}

std::map<std::string, uint32_t>
KernelTypes::functions(const std::vector<std::string>& globs) const {
    std::map<std::string, uint32_t> found;
    for (uint32_t id = first_id_; id < btf__type_cnt(btf_.get()); ++id) {
        const btf_type* type = btf__type_by_id(btf_.get(), id);
        if (!btf_is_func(type))
            continue;
        std::string name = btf__name_by_offset(btf_.get(), type->name_off);
        if (std::any_of(globs.begin(), globs.end(),
                        [&](const std::string& glob) { return glob_matches(glob, name); }))
            found.emplace(std::move(name), id);
    }
    return found;
}

std::optional<uint32_t> KernelTypes::function(const std::string& name) const {
    return find_id(name, BTF_KIND_FUNC);
}

Prototype KernelTypes::prototype(uint32_t function) const {
    const btf_type* type = btf__type_by_id(btf_.get(), btf__type_by_id(btf_.get(), function)->type);
    Prototype prototype{.result = describe_type(btf_, type->type)};
    for (const btf_param& entry : std::span(btf_params(type), btf_vlen(type)))
        prototype.parameters.push_back(
            {btf__name_by_offset(btf_.get(), entry.name_off), describe_type(btf_, entry.type)});
    return prototype;
}

std::optional<uint32_t> KernelTypes::tracepoint(const std::string& name) const {
    return find_id("btf_trace_" + name, BTF_KIND_TYPEDEF);
}

// The tracepoint's own type does not name its parameters.
std::optional<std::vector<Parameter>>
KernelTypes::tracepoint_parameters(const std::string& name) const {
    const auto iterator = function(iterator_of_tracepoint(name));
    if (!iterator)
        return std::nullopt;
    std::vector<Parameter> parameters = prototype(*iterator).parameters;
    if (!parameters.empty())
        parameters.erase(parameters.begin()); // It is the probe's own data.
    return parameters;
}

std::string iterator_of_tracepoint(const std::string& name) {
    return "__traceiter_" + name;
}

} // namespace khist
