// SPDX-License-Identifier: MIT
// The two passes over a bulk reply.
#include "paths/bulk_import.hpp"

namespace ibr {

BulkImport::BulkImport(Context& context, const PathCache& cache, SaResult result)
    : context_(context), cache_(cache), result_(std::move(result))
{
}

PathQuery BulkImport::query_for(const Path& row) const
{
    PathQuery query = std::get<sa::GetBulkPaths>(result_.query).query;
    query.dgid = row.dgid;
    return query;
}

std::optional<Conflicts> BulkImport::compare_rows()
{
    const auto& rows = std::get<std::vector<Path>>(result_.body);
    for (; compared_ < rows.size(); ++compared_) {
        if (context_.budget.spend() == 0)
            return std::nullopt;
        const Path& row = rows[compared_];
        const PathQuery query = query_for(row);
        // Of several paths to one port, the first is the one that a single query would give.
        if (is_answer_to(query, row) && seen_.insert(row.dgid).second &&
            cache_.find_conflicts(query, row, result_.asked, conflicts_))
            accepted_.push_back(&row);
    }
    context_.budget.discard(seen_);
    std::erase_if(accepted_, [&](const Path* row) {
        return !cache_.is_current(result_.epoch, row->dgid.guid);
    });
    return std::move(conflicts_);
}

const Path* BulkImport::next_row()
{
    while (stored_ < accepted_.size() && context_.budget.spend() > 0) {
        const Path* row = accepted_[stored_++];
        if (cache_.is_current(storing_epoch_.value(), row->dgid.guid))
            return row;
    }
    return nullptr;
}

} // namespace ibr
