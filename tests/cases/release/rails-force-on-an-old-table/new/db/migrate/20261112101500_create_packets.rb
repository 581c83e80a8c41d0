class CreatePackets < ActiveRecord::Migration[8.0]
  def change
    create_table :packets, force: :cascade do |t|
      t.string :variety
      t.integer :shelf
    end
  end
end
