ActiveRecord::Schema[8.0].define(version: 1) do
  create_table "packets", force: :cascade do |t|
    t.string "variety"
  end
end
