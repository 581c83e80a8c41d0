class CreateTrays < ActiveRecord::Migration[8.0]
  def change
    create_table :trays, force: :cascade do |t|
      t.string :variety
      t.integer :shelf
    end
  end
end
